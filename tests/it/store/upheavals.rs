//! Events, mutes, deletions, kills, restarts and changes of configuration in a seeded order, against an unbroken run.

use serde_json::{Value, json};

use crate::support::STORE;
use crate::support::redis::Redis;
use crate::support::{Home, Server, call, event, ran, with};

const SESSIONS: usize = 4;
const BUDGET: &str = "budget = { steps = 500, seconds = 9000 }";
const CONFIGS: [&str; 5] =
    ["", "profile = 'classic'", "mode = 'observe'", "limits.live_sessions = 1", "wording.internal = true"];

struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 += 1;
        xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) as usize % sides
    }

    fn event(&mut self, time: usize) -> Value {
        let (session, n) = (format!("s{}", self.roll(SESSIONS)), self.roll(40));
        let event = match self.roll(10) {
            0 => event(&session, "user_message", json!({"text": "Go on"})),
            1 => event(&session, "assistant_message", json!({"usage": {"input_tokens": 100 * n, "output_tokens": n}})),
            2 => event(&session, "tool_call", json!({"tool": "Write", "input": {"file_path": format!("/a/{n}.c")}})),
            3 => event(&session, "turn_end", json!({})),
            4 => with(call(&session, "ls"), json!({"id": n % 4})),
            5 => with(call(&session, &format!("cat {n}.txt")), json!({"agent": n % 3})),
            _ => with(ran(&session, "make", "Error: no rule"), json!({"error": true})),
        };
        with(event, json!({"ts": 1_800_000_000 + time}))
    }
}

fn accounts(server: &Server) -> Value {
    let account = |session| {
        let (status, view) = server.request("GET", &format!("/sessions/s{session}"), "");
        json!([status, view["calls"], view["steps"], view["errors"], view["tokens"], view["muted"], view["budget"]])
    };
    (0..SESSIONS).map(account).collect()
}

fn run(seed: u64, mut redis: Option<Redis>) {
    let (home, mut dice) = (Home::configured(BUDGET), Dice(seed << 32));
    // In a home of its own, or it would take up the changes of configuration too.
    let (unbroken, store) = (Home::configured(BUDGET).serve("memory"), redis.as_ref().map_or(STORE.into(), Redis::url));
    let mut servers = Vec::from_iter((0..1 + usize::from(redis.is_some())).map(|_| home.serve(&store)));
    for round in 0..60 {
        let place = dice.roll(servers.len());
        let both = |method, path: &str, body: Value| {
            let [expected, status] =
                [&unbroken, &servers[place]].map(|to| to.request(method, path, body.to_string()).0);
            assert_eq!(status, expected, "seed {seed}, round {round}: {method} {path}");
        };
        both("POST", "/events", (0..=dice.roll(12)).map(|n| dice.event(20 * round + n)).collect());
        let path = format!("/sessions/s{}", dice.roll(SESSIONS));
        match dice.roll(12) {
            0 | 1 => both("PATCH", &path, json!({"muted": dice.roll(3) > 0})),
            2 | 3 => both("PATCH", &path, json!({"budget": {"tokens": 1000 * dice.roll(90), "files": dice.roll(9)}})),
            4 => both("DELETE", &path, Value::Null),
            _ => {}
        }
        servers[place].wait_for_store("ok");
        match (dice.roll(12), &mut redis) {
            (upheaval @ 0..3, _) => {
                let server = servers.remove(place);
                if upheaval == 0 {
                    server.stop();
                } else {
                    server.kill_when_written();
                }
                if dice.roll(2) == 0 {
                    home.write(".config/de-monitor/config.toml", format!("{BUDGET}\n{}", CONFIGS[dice.roll(5)]));
                }
                servers.push(home.serve(&store));
            }
            (3, Some(redis)) => {
                redis.process = None;
                servers.iter().for_each(|server| _ = server.wait_for_store("degraded"));
                both("POST", "/events", dice.event(20 * round + 19));
                redis.start(&[]);
            }
            _ => continue,
        }
        servers.iter().for_each(|server| _ = server.wait_for_store("ok"));
        assert_eq!(accounts(&servers[0]), accounts(&unbroken), "seed {seed}, round {round}");
    }
    assert_eq!(accounts(&servers[0]), accounts(&unbroken), "seed {seed}");
}

#[test]
fn sqlite_keeps_totals_mutes_and_budgets() {
    std::thread::scope(|scope| (1..=3).for_each(|seed| _ = scope.spawn(move || run(seed, None))));
}

#[test]
#[ignore = "needs redis-server"]
fn redis_keeps_totals_mutes_and_budgets() {
    std::thread::scope(|scope| (1..=3).for_each(|seed| _ = scope.spawn(move || run(seed, Some(Redis::new())))));
}
