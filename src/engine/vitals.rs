//! Vitals: the four-term reading of the engine that DE-Monitor came from. They inform the operator and stop nobody.

use enum_map::EnumMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::config::Kind;
use super::history::{Agent, Call, Step, count_steps};
use super::scoring::average::rounded;

const RECENT_STEPS: usize = 10;
const LOOP_REPEATS: u32 = 4;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Vitals {
    /// `0.3·progress + 0.2·entropy + 0.2·(1 − loop) + 0.3·effort`
    pub score: f64,
    /// The share of recent steps that brought something new.
    pub progress: f64,
    /// The spread of the kinds of call; 1 for four kinds or more in equal parts.
    pub entropy: f64,
    /// 1 if one call was made in four or more recent steps, else 0.
    #[serde(rename = "loop")]
    pub looping: f64,
    /// Spend per step: 1 falling, 0.5 flat or unknown, 0 rising.
    pub effort: f64,
}

impl Vitals {
    pub fn of(agent: &Agent) -> Self {
        let steps = &agent.steps()[agent.steps().len().saturating_sub(RECENT_STEPS)..];
        let first = agent.calls().partition_point(|call| call.step() < steps[0].number());
        let calls = &agent.calls()[first..];
        let (progress, entropy) = (progress(agent.calls(), first), entropy(calls));
        let (looping, effort) = (f32::from(is_looping(calls)), effort(steps));
        Self {
            score: rounded(0.3 * progress + 0.2 * entropy + 0.2 * (1.0 - looping) + 0.3 * effort),
            progress: rounded(progress),
            entropy: rounded(entropy),
            looping: rounded(looping),
            effort: rounded(effort),
        }
    }
}

/// Over the calls from `first` on.
fn progress(calls: &[Call], first: usize) -> f32 {
    let result = |call: &Call| call.outcome()?.fingerprint;
    let is_new = |index: &usize| match result(&calls[*index]) {
        Some(own) if !calls[*index].changed_something() => calls[..*index].iter().all(|call| result(call) != Some(own)),
        _ => calls[*index].is_novel(),
    };
    match count_steps(calls[first..].iter()) {
        0 => 1.0,
        all => count_steps((first..calls.len()).filter(is_new).map(|index| &calls[index])) as f32 / all as f32,
    }
}

fn entropy(calls: &[Call]) -> f32 {
    let mut shares = EnumMap::<Kind, f32>::default();
    calls.iter().for_each(|call| shares[call.facts().kind] += 1.0 / calls.len() as f32);
    let bits: f32 = shares.values().filter(|share| **share > 0.0).map(|share| -share * share.log2()).sum();
    (bits / 2.0).abs().min(1.0)
}

fn is_looping(calls: &[Call]) -> bool {
    let repeats = |call: &Call| count_steps(calls.iter().filter(|other| other.facts().is_same_call(call.facts())));
    calls.iter().any(|call| !call.is_novel() && repeats(call) >= LOOP_REPEATS)
}

fn effort(steps: &[Step]) -> f32 {
    let spends: Vec<f32> = steps.iter().filter_map(|step| Some(step.spend()?.tokens)).collect();
    let half = spends.len() / 2;
    let (early, late): (f32, f32) = (spends[..half].iter().sum(), spends[spends.len() - half..].iter().sum());
    if late < 0.8 * early {
        1.0
    } else if late > 1.25 * early {
        0.0
    } else {
        0.5
    }
}
