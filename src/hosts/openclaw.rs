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
                Companion { file: config_file, install: enable, uninstall: |text| disable(text).map(Some) },
            ],
        }),
        status_line: None,
        next_step: "If OpenClaw's gateway is running: `openclaw gateway restart`.",
        inspect,
    },
};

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

fn is_refusal(payload: &Json, output: &str) -> bool {
    openclaw::is_refusal(&payload["message"], output)
}

/// Without access to the conversation, a plugin hears neither a turn's start nor its end.
fn enable(text: Option<&str>) -> Result<String, String> {
    json_file::edit(text.unwrap_or_default(), Syntax::Json5, |root| {
        let object = |holder: &CstObject, name| {
            holder.object_value_or_create(name).ok_or_else(|| format!("its `{name}` is not an object"))
        };
        let plugins = object(root, "plugins")?;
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
        let Some(plugins) = root.object_value("plugins") else { return Ok(()) };
        // To empty the list would allow every plugin.
        let allowed = plugins.array_value("allow").filter(|list| list.elements().len() > 1);
        allowed.as_ref().and_then(our_place).into_iter().for_each(CstNode::remove);
        let entry = plugins.object_value("entries").and_then(|entries| entries.get(ID));
        entry.into_iter().for_each(|entry| json_file::remove(entry.into()));
        Ok(())
    })
}

fn inspect(_: &Site) -> Vec<Concern> {
    let config = Vec::from_iter(std::env::home_dir().map(config_file));
    let mut concerns = vec![
        Concern::Limit("A wait for your approval is not told, so a long one is reported as a stall."),
        Concern::Limit("Notices go to its log, and only agents on its own runtime get a STOP."),
    ];
    concerns.extend(switched_off(&config, "/plugins/enabled", false));
    if let Some((names, file)) = setting(&config, "/plugins/deny")
        && names.as_array().is_some_and(|names| names.iter().any(|name| name == ID))
    {
        let advice = format!("Remove {ID} from plugins.deny in {file}.");
        concerns.push(Concern::Off { cause: format!("{file} denies the plugin"), advice });
    }
    concerns
}
