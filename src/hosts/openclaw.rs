//! OpenClaw, through a plugin. That needs a manifest beside it, and to be enabled in OpenClaw's configuration.

use std::path::PathBuf;

use jsonc_parser::cst::{CstArray, CstNode, CstObject};
use semver::Version;

use super::json_file::{self, Syntax};
use super::own_files;
use super::pi_plugins::{self, NOTICES, Ways};
use super::setup::{Companion, Concern, Plugin, Setup, Site, Wiring, setting, switched_off};
use super::{Extras, Host, context_reply, folder};
use crate::engine::event::Json;
use crate::logs::openclaw;

pub const HOST: Host = Host {
    name: "openclaw",
    title: "OpenClaw",
    translate: |payload, report| pi_plugins::translate(payload, report, &Ways { typed: |text| text, is_refusal }),
    look_up: |_| Extras::default(),
    inject: context_reply,
    notices: NOTICES,
    foreign_variables: || None,
    trim: |_| None,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "openclaw",
        oldest: Version::new(2026, 9, 6),
        user_file: |home| plugin_folder(home).join("index.js"),
        project_file: None,
        log_folders: |home| vec![own_folder(home).join("agents")],
        wiring: Wiring::Plugin(Plugin {
            source: include_str!("openclaw.js"),
            companions: &[
                Companion {
                    file: |home| plugin_folder(home).join("openclaw.plugin.json"),
                    install: |text| Ok(own_files::renewed(text, MANIFEST.into())),
                    uninstall: |_| Ok(None),
                },
                Companion {
                    file: |home| plugins_place(home).file,
                    install: enable,
                    uninstall: |text| disable(text).map(Some),
                },
            ],
        }),
        is_in_plugin: false,
        status_line: None,
        next_step: "If OpenClaw's gateway is running: `openclaw gateway restart`.",
        inspect,
    },
};

/// As deep as OpenClaw follows them.
const INCLUDE_DEPTH: usize = 10;
const ID: &str = "de-monitor";
const MANIFEST: &str = r#"{
  "id": "de-monitor",
  "name": "de-monitor",
  "description": "Tells an agent to stop when its run degrades.",
  "activation": { "onStartup": true },
  "contracts": { "agentToolResultMiddleware": ["openclaw"] },
  "configSchema": { "type": "object", "additionalProperties": false }
}
"#;

fn own_folder(home: PathBuf) -> PathBuf {
    let name = match std::env::var("OPENCLAW_PROFILE").unwrap_or_default().as_str() {
        "" | "default" => ".openclaw".into(),
        profile => format!(".openclaw-{profile}"),
    };
    folder("OPENCLAW_STATE_DIR", folder("OPENCLAW_HOME", home).join(name))
}

fn plugin_folder(home: PathBuf) -> PathBuf {
    own_folder(home).join("extensions").join(ID)
}

fn config_file(home: PathBuf) -> PathBuf {
    folder("OPENCLAW_CONFIG_PATH", own_folder(home).join("openclaw.json"))
}

/// Where the settings of its plugins stand.
struct Place {
    file: PathBuf,
    /// They are all of that file, and not its `plugins`.
    is_whole_file: bool,
}

impl Place {
    fn here() -> Option<Self> {
        std::env::home_dir().map(plugins_place)
    }

    fn pointer(&self, rest: &str) -> String {
        format!("{}{rest}", if self.is_whole_file { "" } else { "/plugins" })
    }
}

/// Its configuration may leave `plugins` to another file.
fn plugins_place(home: PathBuf) -> Place {
    let mut place = Place { file: config_file(home), is_whole_file: false };
    for _ in 0..INCLUDE_DEPTH {
        let included = setting(std::slice::from_ref(&place.file), &place.pointer("/$include"));
        let Some(name) = included.as_ref().and_then(|(name, _)| name.as_str()) else { break };
        place = Place { file: place.file.with_file_name("").join(name), is_whole_file: true };
    }
    place
}

/// The object that holds the settings of its plugins, in the file that has them.
fn plugins_in(root: &CstObject) -> Option<CstObject> {
    let is_whole_file = Place::here().is_some_and(|place| place.is_whole_file);
    if is_whole_file { Some(root.clone()) } else { root.object_value_or_create("plugins") }
}

fn is_refusal(payload: &Json, output: &str) -> bool {
    openclaw::is_refusal(&payload["message"], output)
}

/// Without access to the conversation, a plugin hears neither a turn's start nor its end.
fn enable(text: Option<&str>) -> Result<String, String> {
    json_file::edit(text.unwrap_or_default(), Syntax::Json5, |root| {
        let object = |holder: &CstObject, name| {
            holder.object_value_or_create(name).ok_or_else(|| format!("its `{name}` is not an object"))
        };
        let plugins = plugins_in(root).ok_or("its `plugins` is not an object")?;
        let entry = object(&object(&plugins, "entries")?, ID)?;
        switch_on(&entry, "enabled");
        switch_on(&object(&entry, "hooks")?, "allowConversationAccess");
        // An empty list allows every plugin.
        if let Some(allowed) = plugins.array_value("allow").filter(|list| !list.elements().is_empty())
            && our_place(&allowed).is_none()
        {
            allowed.append(ID.into());
        }
        Ok(())
    })
}

fn switch_on(object: &CstObject, name: &str) {
    match object.get(name) {
        Some(property) => property.set_value(true.into()),
        None => _ = object.append(name, true.into()),
    }
}

fn our_place(list: &CstArray) -> Option<CstNode> {
    list.elements().into_iter().find(|name| name.to_serde_value().is_some_and(|name| name == ID))
}

fn disable(text: &str) -> Result<String, String> {
    if !text.contains(ID) {
        return Ok(text.into());
    }
    json_file::edit(text, Syntax::Json5, |root| {
        let has_plugins = root.get("plugins").is_some() || root.get("entries").is_some();
        let Some(plugins) = has_plugins.then(|| plugins_in(root)).flatten() else { return Ok(()) };
        // To empty the list would allow every plugin.
        let allowed = plugins.array_value("allow").filter(|list| list.elements().len() > 1);
        allowed.as_ref().and_then(our_place).into_iter().for_each(CstNode::remove);
        let entry = plugins.object_value("entries").and_then(|entries| entries.get(ID));
        entry.into_iter().for_each(|entry| json_file::remove(entry.into()));
        Ok(())
    })
}

fn inspect(_: &Site) -> Vec<Concern> {
    let Some(place) = Place::here() else { return Vec::new() };
    let config = [place.file.clone()];
    let mut concerns = vec![
        Concern::Limit("A wait for your approval is not told, so a long one is reported as a stall."),
        Concern::Limit(
            "Notices go to its log. Agents on its Codex harness, the default for OpenAI's models, get no STOP.",
        ),
    ];
    for switch in ["/enabled", "/entries/de-monitor/hooks/allowPromptInjection"] {
        concerns.extend(switched_off(&config, &place.pointer(switch), false));
    }
    // Includes of other shapes are merged, so there is no one file to add the plugin to.
    let includes = [&place.pointer("/$include"), "/$include"].map(|pointer| setting(&config, pointer));
    if let Some((_, file)) = includes.into_iter().flatten().next() {
        let advice = format!("If one of those has `plugins.allow`, add {ID} to it.");
        concerns.push(Concern::Held {
            cause: format!("{file} includes other files, which may keep the plugin from loading"),
            advice,
        });
    }
    if let Some((names, file)) = setting(&config, &place.pointer("/deny"))
        && names.as_array().is_some_and(|names| names.iter().any(|name| name == ID))
    {
        let advice = format!("Remove {ID} from plugins.deny in {file}.");
        concerns.push(Concern::Off { cause: format!("{file} denies the plugin"), advice });
    }
    concerns
}
