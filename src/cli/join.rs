//! `join`: makes a shared server the one that this person's hooks and commands use.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml_edit::DocumentMut;

use super::changes::untouched;
use super::client::Client;
use super::install::InstallArgs;
use super::options::EngineOptions;
use super::terminal::plain;
use super::{offer, stop, whole_file};
use crate::config::environment::variable;
use crate::config::{self, Role};
use crate::server::health::{Health, Holder};

#[derive(clap::Args)]
pub struct Args {
    /// The server's address. Your token is read from DE_MONITOR_TOKEN, else from standard input
    #[arg(required_unless_present = "leave")]
    url: Option<String>,
    /// Go back to a server of your own
    #[arg(long, conflicts_with = "url")]
    leave: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let file = EngineOptions::default().path().context("there is no home folder for the configuration")?;
    let text = if file.exists() { config::read_text(&file)? } else { String::new() };
    let cannot_edit =
        || untouched(&file, "it is not valid TOML in UTF-8 or UTF-16; `de-monitor config check` says more");
    let document = text.parse::<DocumentMut>().ok().filter(|_| !text.contains(char::REPLACEMENT_CHARACTER));
    let document = document.ok_or_else(cannot_edit)?;
    match &args.url {
        Some(url) => join(url, document, &file),
        None => leave(document, &file),
    }
}

fn join(url: &str, mut document: DocumentMut, file: &Path) -> Result<()> {
    ensure!(!url.contains('@'), "the address must have no user or password; the token is asked for");
    let token = read_token()?;
    let client = Client::new(url, token.clone());
    let Health { holder, process, .. } = client.get("/healthz")?;
    ensure!(process.is_some(), "the server at {} refuses that token; nothing was changed", client.url());
    document["url"] = toml_edit::value(client.url());
    match token {
        Some(token) => document["url_token"] = toml_edit::value(token),
        None => _ = document.remove("url_token"),
    }
    // No hook will use it any more. It may be the very server that is joined, which must stay.
    let own = stop::address().ok().filter(|own| !client.url().ends_with(&format!(":{}", own.port())));
    write(&document, file)?;
    own.map(stop::stop).transpose()?;
    let who = holder.as_ref().map(|Holder { name, .. }| format!(" as {}", plain(name))).unwrap_or_default();
    let mut out = std::io::stdout();
    writeln!(out, "Joined {}{who}. The address and the token are in {}.", client.url(), file.display())?;
    if client.url().starts_with("http://") && !client.is_local() {
        writeln!(
            out,
            "warning: prompts and the token will cross the network unencrypted. Ask for an https:// address."
        )?;
    }
    if variable("DE_MONITOR_URL").is_some() {
        writeln!(out, "warning: DE_MONITOR_URL is set, and beats this.")?;
    }
    if holder.is_some_and(|holder| holder.role == Role::Viewer) {
        return Ok(writeln!(out, "The token only reads: your own agents are not watched.")?);
    }
    offer::install_or_offer(&InstallArgs::default())
}

fn leave(mut document: DocumentMut, file: &Path) -> Result<()> {
    ensure!(document.remove("url").is_some(), "{} names no server to leave", file.display());
    document.remove("url_token");
    write(&document, file)?;
    Ok(writeln!(std::io::stdout(), "Left the shared server. The next hook starts one of your own.")?)
}

/// Never from an argument, which other users and the shell's history would see.
fn read_token() -> Result<Option<String>> {
    let typed = match variable("DE_MONITOR_TOKEN") {
        Some(token) => token,
        None if std::io::stdin().is_terminal() => rpassword::prompt_password("Your token: ")?,
        None => std::io::stdin().lines().next().transpose()?.unwrap_or_default(),
    };
    Ok(Some(typed.trim_start_matches('\u{FEFF}').trim().to_string()).filter(|token| !token.is_empty()))
}

/// All at once, and for this user's eyes alone.
fn write(document: &DocumentMut, file: &Path) -> Result<()> {
    let file = dunce::canonicalize(file).unwrap_or_else(|_| file.into());
    whole_file::write(&file, &document.to_string(), None).with_context(|| format!("cannot write {}", file.display()))
}
