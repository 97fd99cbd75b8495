//! The dashboard's files. `report --html` takes those that draw a report.

pub const LICENCE_OF_CHARTS: &str = include_str!("dashboard/vendor/uPlot.LICENSE");
pub const CHARTS: &str = include_str!("dashboard/vendor/uPlot.iife.min.js");
pub const REPORT_STYLES: &str = concat!(
    include_str!("dashboard/vendor/uPlot.min.css"),
    include_str!("dashboard/base.css"),
    include_str!("dashboard/figures.css"),
);
const OTHER_STYLES: &str = concat!(
    include_str!("dashboard/frame.css"),
    include_str!("dashboard/list.css"),
    include_str!("dashboard/session.css")
);

macro_rules! modules {
    ($($name:literal),*) => { &[$((concat!($name, ".js"), include_str!(concat!("dashboard/", $name, ".js")))),*] };
}

/// Each after those that it imports, so that they can become one module.
pub const REPORT_MODULES: &[(&str, &str)] =
    modules!("dom", "format", "plot", "weekly", "table", "links", "groups", "spend", "figures");
const OTHER_MODULES: &[(&str, &str)] = modules!(
    "address", "api", "app", "filters", "health", "list", "panels", "press", "rows", "session", "story", "trends",
    "welcome", "words"
);

/// A file's type and text.
pub fn find(name: &str) -> Option<(&'static str, String)> {
    const SCRIPT: &str = "text/javascript; charset=utf-8";
    match name {
        "style.css" => Some(("text/css; charset=utf-8", [REPORT_STYLES, OTHER_STYLES].concat())),
        "icon.svg" => Some(("image/svg+xml", include_str!("dashboard/icon.svg").into())),
        "uPlot.js" => Some((SCRIPT, format!("/* {LICENCE_OF_CHARTS} */\n{CHARTS}"))),
        _ => REPORT_MODULES
            .iter()
            .chain(OTHER_MODULES)
            .find(|(known, _)| *known == name)
            .map(|(_, code)| (SCRIPT, (*code).into())),
    }
}
