//! `sources.json` and the list of domains, as people type and editors save them.

use crate::support::*;

const FILE: &str = "state/sources.json";

fn sources(place: &Place) -> String {
    let route = json!({ "path": format!("{}/", place.folder("papers").display()) });
    let source =
        json!({ "id": "papers", "kind": "workspace-dir", "enabled": true, "route": route });
    format!("{:#}", json!({ "version": 1, "sources": [source] }))
}

#[test]
fn sources_may_have_a_bom_crlf_blank_lines_and_a_trailing_slash() {
    let place = Place::new();
    place.write("papers/a.md", "a paper");
    place.write(FILE, format!("\u{feff}\n{}\n", sources(&place)).replace('\n', "\r\n\t\r\n"));
    let gateway = Setup::default().start_in(place, &[]);
    let read =
        gateway.agent("a", &["papers.read"]).invoke("papers.read", json!({ "path": "a.md" }));
    assert_eq!(read.output()["content"], "a paper");
}

#[test]
fn a_slip_in_the_sources_is_named_and_never_guessed_at() {
    for (right, wrong, cause) in [
        (r#""enabled": true"#, r#""Enabled": false"#, "source 1 has `Enabled`"),
        (r#""enabled": true"#, r#""enabled": "false""#, "expected a boolean"),
        (r#""version": 1"#, r#""version": "1""#, "no quotes"),
        (r#""path""#, r#""Path""#, "no setting `Path`"),
        ("\n  ]", ",\n  ]", "trailing comma at line"),
    ] {
        let place = Place::new();
        let text = sources(&place).replace(right, wrong);
        place.write(FILE, &text);
        json!(crate::durability::refusal_to_serve(&place)).assert_mentions(cause);
        assert_eq!(place.read(FILE), text);
    }
}

#[test]
fn domains_are_the_same_from_a_variable_a_text_or_a_list() {
    const TYPED: &str =
        "\u{feff}Example.COM/\r\n\r\n \tHTTP://Bücher.example:81/ ,\rexample.com.,\n";
    let expected = json!(["https://example.com", "http://xn--bcher-kva.example:81"]);
    let gateway = Setup::default().variable("PLEXUS_BROWSER_CONTROL_ORIGINS", TYPED).start();
    let owner = gateway.owner();
    let in_force = || {
        let all = owner.get("/source-settings").ok();
        all["sources"].find("id", "browser-control")["settings"]["origins"].clone()
    };
    let set =
        |origins| owner.put("/source-settings/browser-control", json!({ "origins": origins }));
    assert_eq!(in_force(), expected);
    for origins in [json!(TYPED), TYPED.split('\n').collect()] {
        assert_eq!(set(origins).ok()["saved"]["origins"], expected);
    }
    for (slip, cause) in
        [("a.test b.test", "space"), ("a.test;b.test", "a.test;b.test"), ("\"a.test\"", "a.test")]
    {
        set(json!(slip)).refused(422, "schema_validation_failed")["message"].assert_mentions(cause);
    }
    assert_eq!(in_force(), expected);
}
