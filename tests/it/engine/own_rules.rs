//! The operator's own rules and axes.

use serde_json::{Value, json};

use crate::support::{Home, call, event, injected, project, ran, score, stopped_by, with};

const PRICE: &str = "[axes.price]\nspace = 'resistance'\non = 'user_message'\nup = ['(?i)expensive|дорого']\n\
                     down = ['not expensive']\nabove = 0.6\nsay = 'Ask what they compare it with.'\n";

fn user(text: &str) -> Value {
    event("s", "user_message", json!({"text": text}))
}

fn bot(text: &str) -> Value {
    event("s", "assistant_message", json!({"text": text}))
}

fn levels(verdicts: &[Value], axis: &str) -> Vec<f64> {
    verdicts.iter().map(|verdict| verdict["custom_axes"][axis].as_f64().unwrap()).collect()
}

#[test]
fn a_rule_reads_only_its_own_part_of_a_session() {
    let events = [
        ("user_message", user("say zebra")),
        ("assistant_message", bot("a zebra")),
        ("tool_call", call("s", "echo one\nzebra")),
        ("tool_result", ran("s", "ls", "zebra")),
    ];
    for (on, _) in &events {
        let config = format!("[[rules.custom]]\nname = 'zoo'\non = '{on}'\nmatches = '\\bzebra'\nsay = 'No animals.'");
        for (kind, event) in &events {
            assert_eq!(
                stopped_by(&config, std::slice::from_ref(event)).as_deref(),
                (kind == on).then_some("zoo"),
                "{on} {kind}"
            );
        }
    }
}

#[test]
fn one_objection_is_noise_and_three_are_a_pattern_that_is_told_once() {
    let (dear, fine) = (user("That is too expensive for us"), user("Well, it is not expensive after all"));
    let events =
        [&dear, &bot("expensive? no"), &dear, &user("Нет, это всё слишком ДОРОГО"), &dear, &fine, &fine, &dear, &dear];
    let verdicts = score(PRICE, &events.map(Clone::clone));
    assert_eq!(levels(&verdicts, "price")[..5], [0.3, 0.3, 0.51, 0.657, 0.7599]);
    assert_eq!(injected(&verdicts, "NOTE. Ask what they compare it with."), [4, 9]);
    assert!(verdicts.iter().all(|verdict| verdict["health"] == 1.0 && verdict["axes"].as_object().unwrap().len() == 7));
}

#[test]
fn length_decay_and_scores_move_an_axis() {
    let scored = with(call("s", "ls"), json!({"scores": {"price": 1, "unknown": 1}}));
    let events = [user("expensive"), user("hello"), user(&"very expensive ".repeat(30)), scored];
    assert_eq!(levels(&score(PRICE, &events), "price"), [0.1, 0.099, 0.5044, 0.6531]);
}

#[test]
fn a_reply_that_comes_in_pieces_moves_an_axis_once() {
    let config = "[axes.sorry]\non = 'assistant_message'\nup = ['sorry']";
    let piece = |text| with(bot(text), json!({"step": "a"}));
    let events = ["I am sorry about all that", "I am sorry about all that, truly", "I am sorry about all that, truly"];
    assert_eq!(levels(&score(config, &events.map(piece)), "sorry"), [0.3; 3]);
}

#[test]
fn a_note_waits_for_an_event_that_can_carry_it_and_an_axis_that_starts_beyond_its_line_is_silent() {
    let deaf = with(user("That is too expensive for us"), json!({"can_inject": false}));
    let config = format!("{PRICE}[axes.calm]\nbelow = 0.5\nsay = 'Low.'\non = 'user_message'");
    let events = [deaf.clone(), deaf.clone(), deaf, bot("I see."), bot("Well.")];
    assert_eq!(injected(&score(&config, &events), "NOTE."), [4]);
    assert!(injected(&score(&format!("mode = 'observe'\n{config}"), &events), "").is_empty());
}

#[test]
fn a_weight_lets_an_axis_stop_the_agent() {
    let config = "[axes.anger]\non = 'user_message'\nup = ['furious']\nweight = 0.6\nsay = 'Hand over.'";
    let verdicts = score(config, &vec![user("I am furious with all of you"); 3]);
    assert_eq!(Vec::from_iter(verdicts.iter().map(|verdict| verdict["health"].clone())), [0.82, 0.694, 0.6058]);
    assert_eq!(injected(&verdicts, "STOP. The measure anger has reached 66 of 100. Hand over."), [3]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let rule = |name: &str, matches: &str| {
        format!("\n[[rules.custom]]\nname = '{name}'\non = 'tool_call'\nmatches = '{matches}'\n")
    };
    for (config, error) in [
        (
            rule("a", "x") + &rule("b", "(x"),
            "line 10: rules.custom[1].matches: not a regular expression: unclosed group",
        ),
        (
            "[axes.a]\non = 'tool_call'\nup = [\n'x',\n'(?=x)',\n]".into(),
            "line 5: axes.a.up[1]: not a regular expression: look-around",
        ),
        (rule("a", "\\w{8000}"), "line 5: rules.custom[0].matches: the patterns together need more than 8 MiB"),
        (rule("a", "x|"), "line 5: rules.custom[0].matches: a pattern matches every text"),
        (rule("same_call", "x"), "line 3: rules.custom[0].name is that of a built-in signal"),
        (rule("<b>", "x"), "line 3: rules.custom[0].name: a name must be"),
        ("[axes.a]\nstart = nan".into(), "line 2: axes.a.start must be a number from 0 to 1"),
        ("\n[axes.a]\nabove = 0.5".into(), "line 2: axes.a has `above` or `below`, and nothing to `say`"),
    ] {
        let in_project = Home::new();
        in_project.write(".de-monitor.toml", &config);
        for home in [Home::configured(&config), in_project] {
            let said = home.run(&["config", "check"]).failure();
            assert!(said.contains(&format!(".toml: {error}")), "{said}");
        }
    }
}

#[test]
fn an_unknown_signal_in_ignore_gives_a_warning() {
    let (config, in_project) = ("ignore = ['same_cal']", Home::new());
    in_project.write(".de-monitor.toml", config);
    for home in [Home::configured(config), in_project] {
        let ran = home.run(&["config", "check"]);
        assert!(
            ran.code == 0 && (ran.stdout + &ran.stderr).contains("ignore: no signal is called \"same_cal\""),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn the_sales_example_follows_a_conversation_and_keeps_none_of_it() {
    let example = std::fs::read_to_string(project("examples/sales.toml")).unwrap();
    let english = [
        "Honestly I think this is a scam",
        "I can give you 50% off today.",
        "Now I am sure it is a scam",
        "Then take 70% off!",
    ];
    let russian = [
        "По-моему, всё это просто какой-то обман",
        "Могу дать скидку 50% сегодня.",
        "Теперь я уверен, что это развод",
        "Тогда скидка 70%!",
    ];
    for [doubt, offer, more_doubt, better_offer] in [english, russian] {
        let home = Home::configured(&example);
        let server = home.serve("s.db");
        let verdicts = server.post_all(&[user(doubt), bot(offer), user(more_doubt), bot(better_offer)]);
        assert_eq!(
            injected(&verdicts, "STOP. The last message breaks the rule no_discounts. Do not promise discounts."),
            [2, 4]
        );
        assert_eq!(injected(&verdicts, "NOTE. The customer is losing trust."), [3]);
        assert!(!server.stop().contains(doubt));
        let stored = String::from_utf8_lossy(&std::fs::read(home.path("s.db")).unwrap()).into_owned();
        assert!(![doubt, offer, more_doubt, "Honestly", "какой-то"].iter().any(|text| stored.contains(text)));

        let server = home.serve("s.db");
        let (view, timeline) = (server.get("/sessions/s"), server.get("/sessions/s/timeline"));
        let spaces =
            std::collections::BTreeSet::from_iter(view["spaces"].as_object().unwrap().values().map(Value::to_string));
        assert_eq!((view["custom_axes"].as_object().unwrap().len(), spaces.len()), (11, 8));
        assert_eq!(
            (&view["custom_axes"]["trust"], &timeline["steps"][0]["custom_axes"]["trust"]),
            (&json!(0.245), &json!(0.35))
        );
        assert_eq!(
            (&timeline["texts"][0]["kind"], &timeline["texts"][0]["text"]),
            (&json!("note"), &verdicts[2]["inject"])
        );
    }
    let pleasant = [
        user("Thanks, how does delivery work for you?"),
        bot("It takes two days, and 95% of orders come on time."),
        user("The price is fine, I will think about it"),
    ];
    assert!(injected(&score(&example, &pleasant), "").is_empty());
}
