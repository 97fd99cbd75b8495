use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::command::is_assignment;
use super::*;

fn programs(script: &str) -> Vec<String> {
    parse(script, Dialect::of("", script)).commands.iter().map(|command| command.program().into()).collect()
}

fn shown(script: &str) -> Vec<String> {
    let parsed = parse(script, Dialect::of("", script));
    parsed.commands.iter().filter_map(|command| command.shown_name(parsed.sound)).map(String::from).collect()
}

/// The grammar has nodes of their own for these, and spells out quotes and expansions.
fn is_comparable(word: &str) -> bool {
    let syntax = ["for", "select", "[", "[[", "export", "local", "declare", "readonly", "typeset", "unset"];
    !syntax.contains(&word) && !word.contains(['$', '`']) && !word.is_empty()
}

fn first_words(script: &str) -> Vec<String> {
    let commands = lex(script, Dialect::Bash).commands;
    let first = commands.iter().filter_map(|command| command.words.iter().find(|word| !is_assignment(word)));
    let mut words: Vec<_> = first.filter(|word| is_comparable(word)).map(|word| word.replace('\\', "")).collect();
    words.sort();
    words
}

struct Grammar(tree_sitter::Parser);

impl Grammar {
    fn new() -> Self {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).unwrap();
        Self(parser)
    }

    /// `None` if it is no Bash.
    fn first_words(&mut self, script: &str) -> Option<Vec<String>> {
        let tree = self.0.parse(script, None).filter(|tree| !tree.root_node().has_error())?;
        let (mut nodes, mut words) = (vec![tree.root_node()], Vec::new());
        while let Some(node) = nodes.pop() {
            match node.kind() {
                "heredoc_body" => continue,
                "command_name" => words.push(script[node.byte_range()].replace(['"', '\'', '\\'], "")),
                _ => {}
            }
            nodes.extend(node.children(&mut node.walk()));
        }
        words.retain(|word| is_comparable(word));
        words.sort();
        Some(words)
    }
}

/// Valid Bash, nested three deep.
fn any_script() -> impl Strategy<Value = String> {
    let argument = r#"-x|a/b\.c|'p; q'|"r \| s"|\$'t\\'u; v'|w\\;|\$\{X:-y z\}|\$\(\(1\+\(2\)\)\)|2>&1|> out|нет"#;
    let simple = ("(A=1 |B='x y' )?(make|git|\\./run|/bin/ls)", prop::collection::vec(argument, 0..3))
        .prop_map(|(program, arguments)| format!("{program} {}", arguments.join(" ")));
    let forms = prop::sample::select(vec![
        "① && ②",
        "①; ②",
        "① | ②",
        "①; # rm -rf /\n②",
        "( ① ) || { ②; }",
        "if ①; then ②; fi",
        "while ①; do ②; done",
        "for f in a b; do ①; ②; done",
        "case x in a|b) ① ;; *) ② ;; esac",
        "echo \"$( ① ) and\" $( ② )",
        "echo $(( $( ① ) << (2) )) && ②",
        "diff <( ① ) <( ② )",
        "f() { ①; }; K=(a b); ②",
        "[[ a < b && c ]] && ①; ②",
    ]);
    simple.prop_recursive(3, 12, 2, move |inner| {
        (forms.clone(), inner.clone(), inner).prop_map(|(form, a, b)| form.replace('①', &a).replace('②', &b))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_run_of_metacharacters_ends(text in r#"([ \n'"`$(){}<>|;&\\#=@aя]|\$\(|<<A|A\n|case | in |\[\[ |eval |sh -c ){0,40}"#) {
        for dialect in [Dialect::Bash, Dialect::PowerShell] {
            let script = parse(&text, dialect);
            let bytes: usize = script.commands.iter().flat_map(|command| &command.words).map(|word| word.len()).sum();
            prop_assert!(bytes <= 2 * text.len());
        }
    }

    #[test]
    fn generated_scripts_have_the_programs_that_the_grammar_finds(script in any_script()) {
        if let Some(want) = Grammar::new().first_words(&script) {
            prop_assert_eq!(first_words(&script), want);
            prop_assert!(lex(&script, Dialect::Bash).sound);
        }
    }
}

/// `SHELL_RUNS=FOLDER cargo test --release --lib real_commands -- --ignored --nocapture`, on a folder of event files.
#[test]
#[ignore = "needs a folder of runs"]
fn real_commands_have_the_programs_that_the_grammar_finds() {
    let files = walkdir::WalkDir::new(std::env::var("SHELL_RUNS").expect("SHELL_RUNS")).into_iter().flatten();
    let mut scripts = std::collections::BTreeSet::new();
    for text in files.filter_map(|file| std::fs::read_to_string(file.path()).ok()) {
        let events = text.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        scripts.extend(events.filter_map(|event| event["input"]["command"].as_str().map(String::from)));
    }
    let (mut grammar, mut valid, mut differing) = (Grammar::new(), 0, 0);
    let (mut our_time, mut grammar_time) = (Duration::ZERO, Duration::ZERO);
    for script in &scripts {
        let start = Instant::now();
        std::hint::black_box(lex(script, Dialect::Bash));
        our_time += start.elapsed();
        let start = Instant::now();
        grammar.0.parse(script, None);
        grammar_time += start.elapsed();
        let Some(want) = grammar.first_words(script) else { continue };
        valid += 1;
        if first_words(script) != want {
            differing += 1;
            eprintln!(
                "{:?}\n  ours {:?}\n  want {want:?}",
                &script[..script.floor_char_boundary(300)],
                first_words(script)
            );
        }
    }
    println!("{} scripts, {valid} valid, {differing} differ; {our_time:?} against {grammar_time:?}", scripts.len());
    assert!(valid > 0 && differing * 200 <= valid);
}

#[test]
fn an_unclosed_bracket_between_backticks_ends() {
    assert_eq!(programs("git commit -m \"Call `parse(` only once\" && ls"), ["parse", "git", "ls"]);
}

#[test]
fn here_documents_are_text() {
    let script = parse("cat > f.py <<'EOF' && python f.py\nrm -rf x; it's \"open\nEOF\nls", Dialect::Bash);
    assert_eq!(script.commands[0].here_document.as_deref(), Some("rm -rf x; it's \"open\n"));
    assert_eq!(programs("git commit -m \"$(cat <<EOF\ndon't (yet)\nEOF\n)\" && git push"), ["cat", "git", "git"]);
}

#[test]
fn sees_through_wrappers_and_keeps_redirections_apart() {
    let commands = parse("sudo timeout 5 bash -lc 'rm -r -f \"a b\" >out 2>/dev/null'", Dialect::Bash).commands;
    let rm = &commands[0];
    assert_eq!((rm.program(), rm.operands().collect::<Vec<_>>()), ("rm", vec!["a b"]));
    assert_eq!(rm.writes, ["out"]);
    assert!(rm.has_short_options("-fr") && !rm.has_short_options("-i"));
    assert!(commands[1].runs("sudo"));
    assert_eq!(programs(r"find . -exec rm {} \; -execdir sh -c 'wc a' +"), ["find", "rm", "wc"]);
}

#[test]
fn powershell_is_not_bash() {
    let script = r#"Get-Content C:\a\b.txt | Select-String "x`"y"; & 'C:\Git\git.exe' status"#;
    assert_eq!(programs(script), ["cat", "grep", "git"]);
    assert_eq!(parse(script, Dialect::PowerShell).commands[0].args(), [r"C:\a\b.txt"]);
    assert_eq!(programs("pwsh -NoProfile -Command \"Remove-Item a\""), ["rm"]);
    assert_eq!(programs("$a = @'\nrm -rf x\n'@\nnpm test"), ["", "npm"]);
}

#[test]
fn no_value_is_shown_as_a_program() {
    for (script, want) in [
        ("$env:K=\"a/b/secret\"; npm publish", &["npm"][..]),
        ("ls; $env:K=\"a/b/secret\" -x", &["ls"]),
        ("$k = 'secret'; ./deploy", &["deploy"]),
        ("KEYS=(secret -x); declare -A K=([a]=secret\nsecret -x)", &["declare"]),
        ("K+=a/secret K[0]=a/secret make", &["make"]),
        ("https://a.example/T0/secret.sh -x", &[]),
        ("echo $'it\\'s; secret -x'", &["echo"]),
        ("echo it's; fine'; secret -x'", &["echo"]),
        ("case $a in secret) ls;; esac", &["ls"]),
        ("sudo --prompt secret make -j4", &[]),
        ("secret", &[]),
        ("my secret words", &[]),
        ("a/b/secret -x", &[]),
        ("ghp_Secret1234 -x", &[]),
        ("deploy --key secret; ./scripts/Build.sh", &["deploy", "Build.sh"]),
    ] {
        assert_eq!(shown(script), want, "{script}");
    }
}
