//! Health and the axes, step by step.

use rustc_hash::FxHashSet;

use crate::engine::limits::{self, make_room};

/// Points go in tens, so that a long session does not move its whole timeline at every step.
const DROPPED_AT_ONCE: usize = 10;

/// A column for each thing known of a step, which takes far less room than a record for each step.
#[apply(stored)]
pub struct Timeline {
    steps: Vec<u32>,
    /// Unix milliseconds.
    times: Vec<u64>,
    /// In ten-thousandths, as are the axes. 1 − health, so that the usual value is 0.
    falls: Column,
    /// A place in `agent_names` plus 1, or 0 for the main agent.
    agents: Column,
    /// Only those that have ever left 0.
    axes: Vec<AxisColumn>,
    agent_names: Vec<String>,
    deepest_fall: f64,
    dropped: u64,
}

#[apply(stored)]
struct AxisColumn {
    name: String,
    levels: Column,
}

/// It ends early where the rest is 0.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Column(Vec<u16>);

/// One step, as it was last seen.
pub struct Point<'a> {
    pub step: u32,
    pub agent: Option<&'a str>,
    pub time: u64,
    pub health: f64,
}

impl Column {
    fn get(&self, index: usize) -> u16 {
        self.0.get(index).copied().unwrap_or(0)
    }

    fn set(&mut self, index: usize, value: u16) {
        if index >= self.0.len() && value > 0 {
            self.0.reserve_exact((index + 1).next_multiple_of(16) - self.0.len());
            self.0.resize(index + 1, 0);
        }
        self.0.get_mut(index).into_iter().for_each(|kept| *kept = value);
    }

    fn drop_oldest(&mut self) {
        self.0.drain(..DROPPED_AT_ONCE.min(self.0.len()));
    }
}

impl Timeline {
    pub fn min_health(&self) -> f64 {
        ((1.0 - self.deepest_fall) * 1e4).round() / 1e4
    }

    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    pub fn points(&self) -> impl ExactSizeIterator<Item = Point<'_>> + DoubleEndedIterator {
        self.steps.iter().zip(&self.times).enumerate().map(|(index, (step, time))| {
            let agent =
                usize::from(self.agents.get(index)).checked_sub(1).and_then(|place| self.agent_names.get(place));
            let health = (1e4 - f64::from(self.falls.get(index))) / 1e4;
            Point { step: *step, agent: agent.map(String::as_str), time: *time, health }
        })
    }

    /// An axis's level at a place among [`Self::points`].
    pub fn level(&self, axis: &str, index: usize) -> f32 {
        let column = self.axes.iter().find(|column| column.name == axis);
        column.map_or(0.0, |column| f32::from(column.levels.get(index)) / 1e4)
    }

    /// Sets a step's point. A blank step, numbered 0, gets none.
    pub fn plot<'a>(&mut self, point: Point, levels: impl Iterator<Item = (&'a str, f32)>) {
        self.deepest_fall = self.deepest_fall.max(1.0 - point.health);
        let index = match self.steps.binary_search(&point.step) {
            Ok(index) => index,
            Err(index) if index < self.steps.len() || point.step == 0 => return,
            Err(_) => self.push(point.step),
        };
        let agent = point.agent.map_or(0, |agent| self.place_of(agent) + 1);
        self.times[index] = point.time;
        self.agents.set(index, agent as u16);
        self.falls.set(index, ((1.0 - point.health) * 1e4).round() as u16);
        for (name, level) in levels {
            let level = (level * 1e4).round() as u16;
            match self.axes.iter_mut().find(|column| column.name == name) {
                Some(column) => column.levels.set(index, level),
                None if level == 0 => {}
                None => self
                    .axes
                    .push_mut(AxisColumn { name: name.into(), ..AxisColumn::default() })
                    .levels
                    .set(index, level),
            }
        }
    }

    fn push(&mut self, step: u32) -> usize {
        if self.steps.len() >= limits::TIMELINE {
            self.steps.drain(..DROPPED_AT_ONCE);
            self.times.drain(..DROPPED_AT_ONCE);
            let axes = self.axes.iter_mut().map(|column| &mut column.levels);
            axes.chain([&mut self.falls, &mut self.agents]).for_each(Column::drop_oldest);
            self.dropped += DROPPED_AT_ONCE as u64;
        }
        make_room(&mut self.steps);
        make_room(&mut self.times);
        self.steps.push(step);
        self.times.push(0);
        self.steps.len() - 1
    }

    fn place_of(&mut self, agent: &str) -> usize {
        if let Some(place) = self.agent_names.iter().rposition(|name| name == agent) {
            return place;
        }
        // A timeline cannot hold more agents than points, so past that some name is free.
        if self.agent_names.len() > limits::TIMELINE {
            let used: FxHashSet<_> = self.agents.0.iter().map(|agent| usize::from(*agent)).collect();
            if let Some(free) = (0..self.agent_names.len()).find(|place| !used.contains(&(place + 1))) {
                self.agent_names[free] = agent.into();
                return free;
            }
        }
        self.agent_names.push(agent.into());
        self.agent_names.len() - 1
    }
}
