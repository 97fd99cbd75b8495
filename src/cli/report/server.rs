//! `report --url`: the report that a server makes of its store.

use std::io::Write;

use anyhow::Result;

use super::Args;
use crate::cli::client::Client;
use crate::engine::view::rfc3339;
use crate::report::Report;
use crate::server::report::StoreReport;

pub fn report(url: &str, args: &Args) -> Result<Report> {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("by", &args.by().to_string());
    query.extend_pairs(args.since.map(|time| ("since", rfc3339(time))));
    query.extend_pairs(args.until.map(|time| ("until", rfc3339(time))));
    query.extend_pairs(args.filters());
    let client = Client::new(url, args.engine.load_for_client().token_to_send());
    let StoreReport { report, stale, .. } = client.get(&format!("/report?{}", query.finish()))?;
    if stale {
        _ = writeln!(std::io::stderr(), "warning: the server cannot reach Redis, so this may be out of date");
    }
    Ok(report)
}
