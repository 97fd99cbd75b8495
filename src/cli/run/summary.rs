//! What became of a run, for a terminal and as Markdown.

use std::time::Duration;

use crate::cli::cost::Cost;
use crate::cli::terminal::{counted, dollars, plain, score};
use crate::engine::event::{Budget, Resource, run};
use crate::engine::session::record::CheckColour;
use crate::engine::view::SessionView;
use crate::server::runs::RunView;

/// How a summary in Markdown begins.
pub const OPENING: &str = "## de-monitor: run";
const NO_AGENT: &str = "No agent was heard from, so nothing was counted. Check the hooks with `de-monitor doctor`; \
                        an agent of your own must send the label `run=$DE_MONITOR_RUN`.";
const UNHEARD: &str = "The server did not answer for a time, and what the agents did then may not be counted.";
/// The latest sessions that the terminal lists.
const NAMED: usize = 10;

pub struct RunSummary<'a> {
    pub id: &'a str,
    /// Without its arguments, which may hold a prompt or a key.
    pub program: &'a str,
    pub status: u8,
    /// Why the run was cut short.
    pub cause: Option<String>,
    pub was_signalled: bool,
    pub took: Duration,
    pub budget: Budget,
    pub run: RunView,
    pub was_unheard: bool,
    /// The latest, in order.
    pub sessions: Vec<SessionView>,
}

/// Makes someone else's text safe where it is going.
type Quote = fn(&str) -> String;

impl RunSummary<'_> {
    pub fn lines(&self) -> Vec<String> {
        let used = Resource::all().map(|resource| match self.amounts(resource) {
            (used, Some(limit)) => format!("{} {used} of {limit}", title(resource)),
            (used, None) => format!("{} {used}", title(resource)),
        });
        let mut lines = vec![self.outcome(plain)];
        if self.run.sessions > 0 {
            lines.push(format!("{}: {}.", counted(self.run.sessions, "session"), Vec::from_iter(used).join(", ")));
            lines.extend(self.sessions[self.sessions.len().saturating_sub(NAMED)..].iter().map(line));
            lines.push(format!("To list them: {}", self.listing()));
        }
        lines.extend(self.warnings(plain).map(|warning| format!("warning: {warning}")));
        lines
    }

    pub fn markdown(&self) -> String {
        let heading = if self.cause.is_some() {
            "cut short"
        } else if self.status == 0 {
            "finished"
        } else {
            "failed"
        };
        let mut blocks = vec![format!("{OPENING} {heading}"), self.outcome(code)];
        blocks.extend(self.warnings(code).map(|warning| format!("> **Warning:** {warning}")));
        if self.run.sessions > 0 {
            let resource = |resource: Resource| {
                let (used, limit) = self.amounts(resource);
                let mark = if self.run.spent.iter().any(|name| name == resource.name()) { " (**spent**)" } else { "" };
                format!("| {} | {used}{mark} | {} |\n", title(resource), limit.unwrap_or_default())
            };
            let resources = String::from_iter(Resource::all().map(resource));
            blocks.push(format!("| resource | used | budget |\n| --- | ---: | ---: |\n{}", resources.trim_end()));
            let (shown, all) = (self.sessions.len() as u64, counted(self.run.sessions, "session"));
            let count = if shown < self.run.sessions { format!("The last {shown} of {all}") } else { all };
            blocks.push(format!("{count}, from `{}`:", self.listing()));
            let head = "| session | began | took | last check | lowest health | steps | dollars | STOPs | trouble |\n\
                        | --- | --- | ---: | --- | ---: | ---: | ---: | ---: | --- |";
            blocks.push(format!("{head}{}", String::from_iter(self.sessions.iter().map(row))));
        }
        blocks.join("\n\n") + "\n"
    }

    fn outcome(&self, quote: Quote) -> String {
        let took = jiff::SignedDuration::from_secs(self.took.as_secs() as i64);
        let (program, status) = (quote(self.program), self.status);
        // What keeps failing is told by a call's name.
        let is_agents = self.cause.is_some() && self.cause == self.run.keeps_failing;
        match self.cause.as_deref().map(|cause| if is_agents { quote(cause) } else { cause.into() }) {
            Some(cause) if self.was_signalled => format!("{program} was ended after {took:#}, as {cause}."),
            Some(cause) => {
                format!("{program} exited {status} after {took:#}. The run counts as cut short, as {cause}.")
            }
            None => format!("{program} exited {status} after {took:#}."),
        }
    }

    /// What was used, and the limit.
    fn amounts(&self, resource: Resource) -> (String, Option<String>) {
        let show = |amount: f64| if resource == Resource::Dollars { dollars(amount) } else { amount.to_string() };
        let used = self.run.used.get(resource).unwrap_or(0.0);
        let used = if resource == Resource::Dollars { self.cost(used).to_string() } else { show(used) };
        (used, self.budget.get(resource).map(show))
    }

    fn cost(&self, dollars: f64) -> Cost {
        let is_none = |resource| self.run.used.get(resource).unwrap_or(0.0) == 0.0;
        let reports_no_usage = !is_none(Resource::Steps) && is_none(Resource::Tokens) && dollars == 0.0;
        let is_partial = reports_no_usage || !self.run.unpriced_models.is_empty();
        Cost { dollars, is_estimate: !self.run.estimated_models.is_empty(), is_partial }
    }

    fn warnings(&self, quote: Quote) -> impl Iterator<Item = String> {
        let models = Vec::from_iter(self.run.unpriced_models.iter().map(|model| quote(model))).join(", ");
        let unpriced = (!models.is_empty()).then(|| format!("The dollars leave out models with no price: {models}."));
        let models = Vec::from_iter(self.run.estimated_models.iter().map(|model| quote(model))).join(", ");
        let estimated = (!models.is_empty()).then(|| format!("The dollars have estimated prices for: {models}."));
        let silence = (self.run.sessions == 0).then(|| NO_AGENT.into());
        let stuck = self.run.keeps_failing.as_ref().filter(|what| self.cause.as_ref() != Some(what));
        let stuck = stuck.map(|what| format!("The run makes no progress: {}.", quote(what)));
        [silence, stuck, self.was_unheard.then(|| UNHEARD.into()), estimated, unpriced].into_iter().flatten()
    }

    fn listing(&self) -> String {
        format!("de-monitor sessions --label {}={}", run::LABEL, self.id)
    }
}

fn title(resource: Resource) -> String {
    resource.name().replace('_', " ")
}

fn trouble(view: &SessionView) -> Option<&str> {
    let last_stop = view.last_stop.as_ref().map(|stop| stop.detail.as_str());
    view.stall.as_deref().or(view.turn_failure.as_deref()).or(last_stop)
}

/// When it began, by the server's clock, and how long it took.
fn times(view: &SessionView) -> (String, String) {
    let [began, ended] =
        [&view.first_seen, &view.last_seen].map(|time| time.parse::<jiff::Timestamp>().unwrap_or_default());
    let took = jiff::SignedDuration::from_secs(ended.duration_since(began).as_secs());
    (began.strftime("%H:%M:%S UTC").to_string(), format!("{took:#}"))
}

fn last_check(view: &SessionView) -> &'static str {
    match view.last_check {
        Some(CheckColour::Red) => "red",
        Some(CheckColour::Green) => "green",
        None => "none",
    }
}

fn line(view: &SessionView) -> String {
    let ((began, took), cost) = (times(view), Cost::of_session(view));
    let trouble = trouble(view).map(|trouble| format!(" {trouble}")).unwrap_or_default();
    format!("{began} {}: {took}, {cost}, last check {}.{trouble}", view.session, last_check(view))
}

fn row(view: &SessionView) -> String {
    let (session, trouble) = (code(&view.session), trouble(view).map(code).unwrap_or_default());
    let ((began, took), check) = (times(view), last_check(view));
    let (health, cost) = (score(view.min_health), Cost::of_session(view));
    format!(
        "\n| {session} | {began} | {took} | {check} | {health} | {} | {cost} | {} | {trouble} |",
        view.steps, view.stops
    )
}

/// Escaping is not enough: code hosts make links and mentions of any text outside a code span. Renderers differ over
/// the two characters that could end the span or its cell, so those give way to look-alikes.
fn code(text: &str) -> String {
    format!("`{}`", plain(text).replace('`', "'").replace('|', "¦"))
}
