//! A report as one page that needs no other file and no network.

use crate::report::Report;
use crate::server::assets::{CHARTS, LICENCE_OF_CHARTS, REPORT_MODULES, REPORT_STYLES};

/// How every such page begins, by which an earlier one is known. Whatever a log holds, the policy lets the page load
/// and send nothing.
pub const OPENING: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; base-uri 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>de-monitor report</title>"#;

pub fn of(report: &Report) -> serde_json::Result<String> {
    // Within a script element only `<` has a meaning, and JSON has another way to write it.
    let data = serde_json::to_string(report)?.replace('<', "\\u003c");
    let modules = REPORT_MODULES.iter().map(|(_, code)| *code).chain([include_str!("page.js")]);
    let code = Vec::from_iter(modules.flat_map(str::lines).filter(|line| !line.starts_with("import "))).join("\n");
    Ok(format!(
        r#"{OPENING}
<style>{REPORT_STYLES}</style>
<body>
<noscript>This page needs JavaScript. `de-monitor report` prints the same.</noscript>
<script type="application/json" id="report">{data}</script>
<script>/* {LICENCE_OF_CHARTS} */
{CHARTS}</script>
<script type="module">{code}</script>
</html>
"#
    ))
}
