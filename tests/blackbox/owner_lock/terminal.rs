//! The lock as the owner meets it at a terminal.

use super::*;
use crate::support::terminal::Terminal;

#[test]
fn a_new_owner_chooses_one_passphrase_on_the_way_to_a_first_approved_write() {
    let gateway = setup().start();
    let place = &gateway.place;
    let mut terminal = Terminal::start(place, "plexus agent connect claude 'workspace.*'");
    terminal.answer("New passphrase: ", "short").answer_unseen("New passphrase: ", PASSPHRASE);
    terminal.answer("Once more: ", "a slip of the finger");
    terminal.answer_unseen("New passphrase: ", PASSPHRASE).answer_unseen("Once more: ", PASSPHRASE);
    let screen = terminal.end().ok();
    for words in ["at least 8", "The two differ", "plx_recovery_"] {
        assert_has(&screen, words);
    }
    assert!(!screen.contains(PASSPHRASE), "{screen}");
    paste(place, screen.lines().find(|line| line.contains(" enroll ")).unwrap()).ok();

    let mut agent = Job::start(&mut place.plexus(&[WRITE, "plan.md", "Stake them."]));
    agent.wait_to_say("ask your person");
    let mut terminal = Terminal::start(place, "plexus approve --all");
    terminal
        .answer("[y/N]", "y")
        .answer("Passphrase: ", "a slip")
        .answer("Passphrase: ", PASSPHRASE);
    assert_has(&terminal.end().ok(), "Approved and done");
    agent.end().ok();
    assert_eq!(place.read("workspace/plan.md"), "Stake them.");
    assert_eq!(gateway.owner().audit("type=lock.changed").items().len(), 1);
}

#[test]
fn a_review_asks_once_and_goes_on_to_requests_that_come_in_meanwhile() {
    let (gateway, _) = locked();
    let (agent, owner) = (scribe(&gateway, json!({})), gateway.owner());
    let ask = |name| agent.invoke(WRITE, file(name, "Mine.")).pending();
    let [_, denied, _, gone] = ["yes.md", "no.md", "skip.md", "gone.md"].map(ask);
    let mut terminal = Terminal::start(&gateway.place, "plexus approvals --review");
    terminal.answer("Passphrase: ", PASSPHRASE).answer("q quits", "yes please");
    // The second `y` is typed before its card shows.
    terminal.answer("q quits", "y\ry").answer("q quits", "n Put it under drafts/.");
    owner.deny(&gone, "Elsewhere.");
    ask("late.md");
    terminal.answer("q quits", "").answer("q quits", "y");
    let screen = terminal.end().ok();

    assert_eq!(screen.matches("Passphrase: ").count(), 1);
    assert_has(&screen, "1 request still waiting");
    let written = ["yes", "no", "skip", "gone", "late"]
        .map(|n| gateway.place.has(&format!("workspace/{n}.md")));
    assert_eq!(written, [true, false, false, false, true]);
    assert_eq!(agent.status(&denied)["reason"], "Put it under drafts/.");
}

#[test]
fn the_prompt_shows_what_is_given_and_no_redirection_hides_the_recovery_code() {
    let gateway = setup().start();
    let line = format!("plexus agent connect scribe {WRITE} --standing {WRITE} >/dev/null 2>&1");
    let mut terminal = Terminal::start(&gateway.place, &line);
    terminal.answer("New passphrase: ", PASSPHRASE).answer("Once more: ", PASSPHRASE);
    let screen = terminal.end().ok();
    assert_has(&screen, "workspace.write, WITHOUT ASKING YOU");
    assert_has(&screen, "plx_recovery_");

    let pending = scribe(&gateway, json!({})).invoke(WRITE, file("a.md", "Unseen.")).pending();
    gateway.owner().previewed(&pending);
    let mut terminal = Terminal::start(&gateway.place, &format!("plexus approve {pending}"));
    terminal.answer("Passphrase: ", PASSPHRASE);
    assert_has(terminal.end().ok().split("Passphrase: ").next().unwrap(), "+Unseen.");
}

#[test]
fn a_command_in_an_agents_pipes_puts_no_prompt_on_the_owners_terminal() {
    let (gateway, _) = locked();
    let line = "plexus resume </dev/null >said 2>&1";
    let ended = Terminal::start(&gateway.place, line).end();
    assert_eq!((ended.code, ended.stdout.as_str()), (Some(77), ""));

    let mut terminal = Terminal::start(&gateway.place, "echo key | plexus source secret token");
    terminal.answer("Passphrase: ", PASSPHRASE);
    terminal.end().ok();
}

#[test]
fn three_wrong_tries_or_an_interrupt_change_nothing_and_leave_the_terminal_as_it_was() {
    let (gateway, _) = locked();
    gateway.owner().post("/pause", json!({})).ok();
    let mut terminal = Terminal::start(&gateway.place, "plexus resume");
    for _ in 0..3 {
        terminal.answer("Passphrase: ", "a slip");
    }
    assert_eq!(terminal.end().code, Some(77));
    let line = r#"trap : INT; was=$(stty -g); plexus resume; [ "$was" = "$(stty -g)" ]"#;
    let mut terminal = Terminal::start(&gateway.place, line);
    terminal.answer("Passphrase: ", "twine\x03");
    terminal.end().ok();
    assert_eq!(gateway.owner().get("/pause").ok()["paused"], true);
}
