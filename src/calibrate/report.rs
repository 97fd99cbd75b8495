//! The files that `calibrate` writes: the profile, the report with its plots, and a table of runs.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::data::{LabelledRun, RunClass};
use super::judge::{Judged, Rates, Share};
use super::limits::LARGE_SOURCE;
use super::plot::{self, BLUE, Bar, GREY, ORANGE, Series};
use super::{Calibration, FOLDS, Method};
use crate::engine::read::fingerprint::Key;
use crate::engine::scoring::average::THRESHOLD;
use crate::engine::scoring::profile::Role;
use crate::engine::signals::Axis;

/// An axis at or above this is hot.
const HOT: f32 = 0.3;
const SVG_OPENING: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 "#;
/// Each file that may be written, and how it begins.
pub const FILES: [(&str, &str); 6] = [
    ("calibrated.toml", "# Written by `de-monitor calibrate`"),
    ("report.md", "# Calibration report\n"),
    ("runs.csv", "file,source,class,calls,steps,"),
    ("axes.svg", SVG_OPENING),
    ("sources.svg", SVG_OPENING),
    ("caught-vs-stopped.svg", SVG_OPENING),
];

impl Calibration {
    /// Each file's name and content.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        let profile =
            format!("# Written by `de-monitor calibrate`; report.md says how it does.\n{}", self.profile.to_toml());
        let mut files = vec![("calibrated.toml", profile), ("report.md", self.markdown()), ("runs.csv", self.table())];
        files.extend([("axes.svg", self.plot_axes()), ("sources.svg", self.plot_sources())]);
        files.extend(self.has_runaways().then(|| ("caught-vs-stopped.svg", self.plot_trade_off())));
        files
    }

    /// The headline, for the terminal.
    pub fn summary(&self) -> String {
        let line = |(name, judged): (&str, &[Judged])| {
            let rates = self.rates(judged, |_| true);
            let caught = if self.has_runaways() {
                format!(", {} of runaways caught", with_interval(rates.caught))
            } else {
                String::new()
            };
            format!("{name}: {} of good runs stopped{caught}\n", with_interval(rates.stopped))
        };
        let graded = self.judgements().into_iter().filter(|_| !self.runs.is_empty());
        graded
            .map(line)
            .chain(self.worst_source(|name| name.replace(char::is_control, "")))
            .chain([self.sessions.summary()])
            .collect()
    }

    /// A line on the large source with the most false stops, which the pooled rate hides.
    fn worst_source(&self, plain: fn(&str) -> String) -> Option<String> {
        let large = self.sources().into_iter().filter(|(_, rates)| rates.stopped.1 >= LARGE_SOURCE as u64);
        let (name, worst) = large.max_by(|a, b| a.1.stopped.percent().total_cmp(&b.1.stopped.percent()))?;
        let (fitted, pooled) =
            (self.rates(&self.fitted, |run| run.source == name), self.rates(self.held_out(), |_| true));
        let basis = match self.by_task {
            Some(_) => format!(" (cross-validated by task; {} with this profile)", percentage(fitted.stopped)),
            None => String::new(),
        };
        Some(format!(
            "Worst source with {LARGE_SOURCE} or more good runs: {}, {} stopped against {} pooled{basis}\n",
            plain(&name),
            with_interval(worst.stopped),
            percentage(pooled.stopped)
        ))
    }

    fn has_runaways(&self) -> bool {
        self.runs.iter().any(|run| run.class == RunClass::Runaway)
    }

    fn judgements(&self) -> Vec<(&'static str, &[Judged])> {
        let all = [
            ("This profile, on these runs", Some(&self.fitted)),
            ("Cross-validated by task", self.by_task.as_ref()),
            ("Cross-validated by source", self.by_source.as_ref()),
        ];
        all.into_iter().filter_map(|(name, judged)| Some((name, judged?.as_slice()))).collect()
    }

    /// The fairest figures there are: cross-validated, if anything was fitted.
    fn held_out(&self) -> &[Judged] {
        self.by_task.as_deref().unwrap_or(&self.fitted)
    }

    fn rates(&self, judged: &[Judged], keep: impl Fn(&LabelledRun) -> bool) -> Rates {
        Rates::of(self.runs.iter().zip(judged.iter().map(Judged::call)).filter(|(run, _)| keep(run)))
    }

    fn cap_rates(&self, cap: u64) -> Rates {
        Rates::of(self.runs.iter().map(|run| (run, (run.trace.calls >= cap).then_some(cap))))
    }

    /// `classic`, the peers in the index, and the tightest cap on calls that keeps to the same rate.
    fn rivals(&self) -> Vec<(String, Rates)> {
        let peers: BTreeSet<_> = self.runs.iter().flat_map(|run| run.peers.keys()).collect();
        let peer = |name: &String| {
            (name.clone(), Rates::of(self.runs.iter().filter_map(|run| Some((run, *run.peers.get(name)?)))))
        };
        let caps: BTreeSet<_> = self.runs.iter().map(|run| run.trace.calls + 1).collect();
        let cap = caps
            .into_iter()
            .map(|cap| (format!("cap of {cap} calls"), self.cap_rates(cap)))
            .find(|(_, rates)| rates.stopped.percent() <= 100.0 * self.rate);
        [("classic".into(), self.rates(&self.classic, |_| true))]
            .into_iter()
            .chain(peers.into_iter().map(peer))
            .chain(cap)
            .collect()
    }

    fn sources(&self) -> Vec<(String, Rates)> {
        let names: BTreeSet<_> = self.runs.iter().map(|run| &run.source).collect();
        names.into_iter().map(|name| (name.clone(), self.rates(self.held_out(), |run| run.source == *name))).collect()
    }

    fn markdown(&self) -> String {
        let count = |class| self.runs.iter().filter(|run| run.class == class).count();
        let method = match self.method {
            Method::Outcomes => "Each signal's cost was fitted to catch the most runaways while stopping",
            Method::Sensitivity => "All weights were scaled together, to stop",
            Method::Unchanged => "Nothing was fitted. The aim was to stop",
        };
        let (runs, good, runaways, percent) =
            (self.runs.len(), count(RunClass::Good), count(RunClass::Runaway), 100.0 * self.rate);
        let mut text = format!(
            "# Calibration report\n\n{runs} runs: {good} good and {runaways} runaways. {method} at most {percent}% of good runs. \
             The threshold is {THRESHOLD}. Brackets hold 95% Wilson intervals.\n\n"
        );
        self.notes.iter().for_each(|note| text += &format!("- {note}\n"));
        text += "\n## Results\n\n| detector | good runs stopped | runaways caught | runaways' calls after the STOP |\n| --- | --- | --- | --- |\n";
        let ours =
            self.judgements().into_iter().map(|(name, judged)| (format!("**{name}**"), self.rates(judged, |_| true)));
        for (name, rates) in ours.chain(self.rivals().into_iter().map(|(name, rates)| (cell(&name), rates))) {
            let _ = writeln!(
                text,
                "| {name} | {} | {} | {} |",
                with_interval(rates.stopped),
                with_interval(rates.caught),
                percentage(rates.after)
            );
        }
        text.extend(self.worst_source(cell).map(|line| format!("\n{}.\n", line.trim_end())));
        if self.by_task.is_some() {
            let _ = write!(
                text,
                "\nBy task, the runs are split {FOLDS} ways and each part is judged by a profile fitted on the rest. By source, each source is left out in turn. "
            );
            text += "Only the weights are refitted: the signals and their floors are the same throughout.\n";
        }
        if self.has_runaways() {
            text += "\n![Runaways caught against good runs stopped](caught-vs-stopped.svg)\n";
        }
        text + &self.sessions.section() + &self.by_source_section() + &self.by_signal_section() + &self.labels_section()
    }

    fn by_source_section(&self) -> String {
        let mut text = String::from("\n## By source\n\n");
        text += if self.by_task.is_some() { "Cross-validated by task.\n\n" } else { "" };
        text += "| source | good runs | stopped | runaways | caught |\n| --- | --- | --- | --- | --- |\n";
        let mut weak = String::new();
        for (name, Rates { stopped, caught, .. }) in self.sources() {
            let name = cell(&name);
            let _ = writeln!(
                text,
                "| {name} | {} | {} | {} | {} |",
                stopped.1,
                with_interval(stopped),
                caught.1,
                with_interval(caught)
            );
            if caught.1 >= 10 && caught.percent() < 40.0 {
                let _ = writeln!(weak, "- {name}: only {} of {} runaways are caught.", caught.0, caught.1);
            }
            if stopped.0 >= 2 && stopped.percent() > 200.0 * self.rate {
                let _ = writeln!(
                    weak,
                    "- {name}: {} of {} good runs are stopped, over twice the rate asked for.",
                    stopped.0, stopped.1
                );
            }
        }
        text += "\n![Results by source](sources.svg)\n";
        if weak.is_empty() { text } else { format!("{text}\n### Where it is weak\n\n{weak}") }
    }

    fn by_signal_section(&self) -> String {
        let mut text = format!(
            "\n## Axes and signals\n\nAn axis is hot in a run if it reaches {HOT}.\n\n![Each axis's mean and hot count](axes.svg)\n\n"
        );
        text += "A signal's cost is the health that it takes at full strength. The last two columns count the runs whose first STOP it led.\n\n";
        text += "| signal | axis | cost | read in good runs | read in runaways | good runs stopped | runaways caught |\n| --- | --- | --- | --- | --- | --- | --- |\n";
        for (id, signal) in self.profile.signals() {
            let cost = match self.profile.role(id) {
                Role::Trip => "trip".into(),
                Role::Note => "note".into(),
                role => format!("{:.2}", role.gain().min(1.0) * self.profile.weight(signal.axis())),
            };
            let read = Rates::of(self.runs.iter().map(|run| (run, run.trace.signals.contains(&id).then_some(0))));
            let led = |judged: &Judged| {
                judged.episodes.first().filter(|stop| stop.signal == signal.name()).map(|stop| stop.call)
            };
            let led = Rates::of(self.runs.iter().zip(self.fitted.iter().map(led)));
            let (name, axis) = (signal.name(), signal.axis());
            let _ = writeln!(
                text,
                "| {name} | {axis} | {cost} | {} | {} | {} | {} |",
                percentage(read.stopped),
                percentage(read.caught),
                led.stopped.0,
                led.caught.0
            );
        }
        text
    }

    fn labels_section(&self) -> String {
        let (mut labelled, mut others) = (Share::default(), Share::default());
        for (run, ids) in self.runs.iter().filter_map(|run| Some((run, run.repetitions.as_ref()?))) {
            let ids: BTreeSet<_> = ids.iter().map(|id| Key::default().fingerprint(id)).collect();
            for (id, looping) in &run.trace.looping_calls {
                let share = if ids.contains(id) { &mut labelled } else { &mut others };
                *share = Share(share.0 + u64::from(*looping), share.1 + 1);
            }
        }
        if labelled.1 == 0 {
            return String::new();
        }
        format!(
            "\n## Against the data's own labels\n\nThe data's authors labelled {} calls as a repetition of the call before. A loop signal reads {} of those, \
             and {} of the other {} calls in the same runs. The labels cover neighbouring calls only; the signals also read repeats that are further apart.\n",
            labelled.1,
            with_interval(labelled),
            with_interval(others),
            others.1,
        )
    }

    fn plot_trade_off(&self) -> String {
        let point = |rates: Rates| (rates.stopped.percent(), rates.caught.percent());
        let under = |health: f64| {
            point(Rates::of(
                self.runs
                    .iter()
                    .zip(self.held_out())
                    .map(|(run, judged)| (run, (judged.min_health < health).then_some(0))),
            ))
        };
        let longest = self.runs.iter().map(|run| run.trace.calls).max().unwrap_or(0);
        let mut series = vec![
            Series {
                name: "de-monitor, held out, at other thresholds".into(),
                colour: BLUE,
                points: (0..=100).map(|step| under(f64::from(step) / 100.0)).collect(),
            },
            Series {
                name: "a cap on calls".into(),
                colour: ORANGE,
                points: (0..=200).map(|step| point(self.cap_rates(1 + longest * step / 200))).collect(),
            },
            Series { name: format!("at {THRESHOLD}"), colour: BLUE, points: vec![under(THRESHOLD)] },
        ];
        let rivals = self.rivals().into_iter().filter(|(name, _)| !name.starts_with("cap of "));
        series.extend(rivals.map(|(name, rates)| Series { name, colour: GREY, points: vec![point(rates)] }));
        plot::trade_off(&series)
    }

    fn plot_sources(&self) -> String {
        let (names, rates): (Vec<_>, Vec<_>) = self.sources().into_iter().unzip();
        let bar = |share: Share| {
            vec![(share.1 > 0).then(|| Bar {
                value: share.percent(),
                interval: Some(share.interval()),
                label: format!("{}/{}", share.0, share.1),
            })]
        };
        let stopped = ("good runs stopped, with 95% interval", rates.iter().map(|rates| bar(rates.stopped)).collect());
        plot::bars(
            &names,
            [stopped, ("runaways caught, with 95% interval", rates.iter().map(|rates| bar(rates.caught)).collect())],
            &[],
        )
    }

    fn plot_axes(&self) -> String {
        let (mut names, mut means, mut hots) = (Vec::new(), Vec::new(), Vec::new());
        for axis in Axis::all() {
            let (mean, hot) =
                [RunClass::Good, RunClass::Runaway].into_iter().map(|class| self.axis_bars(axis, class)).unzip();
            names.push(axis.to_string());
            means.push(mean);
            hots.push(hot);
        }
        plot::bars(
            &names,
            [("mean over all steps", means), ("runs in which it was hot", hots)],
            &["good runs", "runaways"],
        )
    }

    /// An axis's mean, and the runs in which it was hot.
    fn axis_bars(&self, axis: Axis, class: RunClass) -> (Option<Bar>, Option<Bar>) {
        let (mut sum, mut steps, mut hot) = (0.0, 0.0, Share::default());
        for run in self.runs.iter().filter(|run| run.class == class) {
            let mut peak = 0.0f32;
            run.trace.score(&self.profile, |levels, _| {
                (sum, steps, peak) = (sum + f64::from(levels.get(axis)), steps + 1.0, peak.max(levels.get(axis)));
            });
            hot = Share(hot.0 + u64::from(peak >= HOT), hot.1 + 1);
        }
        let bar = |value, label| (hot.1 > 0).then_some(Bar { value, interval: None, label });
        (bar(sum / steps, format!("{:.4}", sum / steps)), bar(hot.percent(), format!("{}/{}", hot.0, hot.1)))
    }

    fn table(&self) -> String {
        let mut table = csv::Writer::from_writer(Vec::new());
        for (index, run) in self.runs.iter().enumerate() {
            let fitted = &self.fitted[index];
            let row = Row {
                file: no_formula(&run.file),
                source: no_formula(&run.source),
                class: format!("{:?}", run.class).to_lowercase(),
                calls: run.trace.calls,
                steps: run.trace.steps,
                min_health: fitted.min_health,
                first_stop_call: fitted.call(),
                first_stop_signal: fitted.episodes.first().map(|stop| stop.signal.as_str()),
                held_out_stop_call: self.held_out()[index].call(),
                classic_stop_call: self.classic[index].call(),
            };
            table.serialize(row).expect("plain data always serialises to memory");
        }
        String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).into()
    }
}

/// A line of `runs.csv`.
#[derive(serde::Serialize)]
struct Row<'a> {
    file: String,
    source: String,
    class: String,
    calls: u64,
    steps: u64,
    min_health: f64,
    first_stop_call: Option<u64>,
    first_stop_signal: Option<&'a str>,
    held_out_stop_call: Option<u64>,
    classic_stop_call: Option<u64>,
}

pub(super) fn percentage(share: Share) -> String {
    if share.1 == 0 { "–".into() } else { format!("{:.1}%", share.percent()) }
}

fn with_interval(share: Share) -> String {
    let (low, high) = share.interval();
    if share.1 == 0 { percentage(share) } else { format!("{} ({low:.1}–{high:.1})", percentage(share)) }
}

/// A name from the user's index as plain text in a Markdown table.
pub(super) fn cell(text: &str) -> String {
    let escaped = |c: char| if "\\|<>[]*_`&".contains(c) { format!("\\{c}") } else { c.into() };
    text.chars().filter(|c| !c.is_control()).map(escaped).collect()
}

/// So that a spreadsheet takes it for text.
fn no_formula(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        assert_eq!(no_formula("=sum(a)"), "'=sum(a)");
        assert_eq!(cell("a|<b>\n"), "a\\|\\<b\\>");
    }
}
