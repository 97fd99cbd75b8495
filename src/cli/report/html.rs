//! A report as one page that needs no other file and no network.

use crate::report::Report;

/// Whatever a log holds, the page can load and send nothing.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; base-uri 'none'";
const LICENCE: &str = include_str!("page/vendor/uPlot.LICENSE");
const CHARTS: &str = include_str!("page/vendor/uPlot.iife.min.js");
const STYLES: [&str; 2] = [include_str!("page/vendor/uPlot.min.css"), include_str!("page/page.css")];
/// Each after those that it imports, as they become one module.
const MODULES: [&str; 4] = [
    include_str!("../../server/dashboard/dom.js"),
    include_str!("page/format.js"),
    include_str!("page/charts.js"),
    include_str!("page/page.js"),
];

pub fn of(report: &Report) -> serde_json::Result<String> {
    // Within a script element only `<` has a meaning, and JSON has another way to write it.
    let data = serde_json::to_string(report)?.replace('<', "\\u003c");
    let code =
        Vec::from_iter(MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import ")))
            .join("\n");
    let styles = STYLES.join("\n");
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>de-monitor report</title>
<style>{styles}</style>
<main></main>
<noscript>This page needs JavaScript. `de-monitor report` prints the same.</noscript>
<script type="application/json" id="report">{data}</script>
<script>/* {LICENCE} */
{CHARTS}</script>
<script type="module">{code}</script>
</html>
"#
    ))
}
