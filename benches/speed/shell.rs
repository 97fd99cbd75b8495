//! What a full shell grammar would add to an event.

use de_monitor::Monitor;

use crate::{median, seconds, workload};

/// Whole calls, with our own lexer in them, against tree-sitter's parse of their commands alone.
pub fn shell() {
    let events = workload::runs(20).into_iter().flatten().flatten();
    let calls: Vec<_> =
        events.filter(|event| event["type"] == "tool_call" && event["input"]["command"].is_string()).collect();
    let bodies: Vec<_> =
        calls.iter().enumerate().map(|(place, call)| workload::body(call, &(place / 20).to_string())).collect();
    let commands: Vec<_> = calls.iter().filter_map(|call| call["input"]["command"].as_str()).collect();
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits its library");
    let round = |_| {
        let mut monitor = Monitor::new();
        let whole = seconds(|| bodies.iter().filter_map(|body| monitor.observe(body).ok()).count());
        (whole, seconds(|| commands.iter().filter_map(|command| parser.parse(command, None)).count()))
    };
    let (whole, grammar): (Vec<_>, Vec<_>) = (0..5).map(round).unzip();
    let [whole, grammar] = [whole, grammar].map(|times| median(times) * 1e6 / calls.len() as f64);
    println!(
        "  {whole:.0} µs for a whole call, {grammar:.0} µs for tree-sitter's parse alone: ratio {:.2}",
        grammar / whole
    );
}
