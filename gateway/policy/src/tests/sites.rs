//! Site grants, on a source whose every input names the site that the call is on.

use plexus_protocol::{
    call::CallConstraints,
    capability::{Capability, Verb},
    preview::{Picture, Preview, PreviewOutcome},
};
use serde_json::value::to_raw_value;

use super::{
    real::{capability, catalog_of},
    *,
};

const CLICK: &str = "s.click";
const FILL: &str = "s.fill";
const HOVER: &str = "s.hover";
const SCRIPT: &str = "s.script";
const SHOP: &str = "https://shop.example";
const BANK: &str = "https://bank.example";

fn catalog(target: u32) -> Arc<Catalog> {
    let on_page = |name| Capability {
        checks_origins: true,
        covered_by_site: name != "script",
        password_input: (name == "fill").then_some("fields"),
        ..capability(name, Verb::Execute)
    };
    catalog_of(target, ["click", "fill", "hover", "script"].map(on_page).into())
}

enum Got {
    Run(Box<CallConstraints>),
    Card(String),
    Other,
}

struct Scene {
    real: Real,
    /// What each preview since the last call was asked for.
    previews: Vec<PreviewUse>,
}

impl Scene {
    /// Both agents have all but `HOVER`.
    fn new() -> Self {
        let mut scene = Self { real: Real::default(), previews: Vec::new() };
        scene.real.act(op::EditSources { catalog: Some(catalog(0)), saved_secrets: Vec::new() });
        (0..2).for_each(|agent| scene.connect(agent, json!({})));
        scene
    }

    /// The first agent has been allowed the shop.
    fn allowed() -> Self {
        let mut scene = Self::new();
        scene.allow(SHOP);
        scene
    }

    fn connect(&mut self, agent: usize, mut request: Value) {
        request["agentId"] = AGENTS[agent].into();
        request["capabilities"] = json!([CLICK, FILL, SCRIPT]);
        self.real.connect_with(agent, request);
    }

    /// An input that no other call has.
    fn on(&mut self, site: &str) -> Value {
        self.real.order += 1;
        json!({ "site": site, "n": self.real.order })
    }

    /// Does what the gateway and a worker would do.
    fn send(&mut self, caller: Caller, mut call: Invocation) -> Got {
        self.real.order += 1;
        call.metadata.order = self.real.order;
        self.previews.clear();
        let (call, site) = (Arc::new(call), |input: &Value| from_value(input["site"].clone()).ok());
        let validation = Some(Validation { kind: "s", result: Ok(()) });
        let mut preflight = Preflight { validation, source_is_ready: true, ..Preflight::default() };
        loop {
            let admit = op::Admit { caller, call: call.clone(), preflight: preflight.clone() };
            match self.real.decide(admit) {
                Ok(Admission::Preview(capability, bounds, made_for)) => {
                    assert_eq!(bounds.sites, None);
                    self.previews.push(made_for);
                    let picture = Some(Picture { jpeg_base64: "JPEG".into(), marks: vec![] });
                    let preview =
                        Preview { site: site(&call.input), picture, ..Preview::default() };
                    let input = Digest::of_json(&call.input);
                    preflight.card = Some(PreparedCard {
                        key: CallKey { agent: String::new(), capability, input },
                        made_for,
                        input: to_raw_value(&call.input).unwrap().into(),
                        preview: Some(Ok(PreviewOutcome::new(preview, Some("0".into())).into())),
                    });
                }
                Ok(Admission::Run(ticket, record)) => {
                    assert!(ticket.intent_id.is_some());
                    let is_here = |sites: &Vec<String>| {
                        site(&call.input).is_some_and(|it| sites.contains(&it))
                    };
                    if ticket.bounds.sites.as_ref().is_none_or(is_here) {
                        return Got::Run(ticket.bounds.into());
                    }
                    assert!(record.is_none() && !preflight.must_ask);
                    preflight.must_ask = true;
                }
                Ok(Admission::Watch { record, .. }) => return Got::Card(record.request.unwrap()),
                _ => return Got::Other,
            }
        }
    }

    fn call(&mut self, agent: usize, id: &str, input: Value) -> Got {
        let caller = Caller::Session(self.real.session(agent));
        self.send(caller, Invocation { id: id.into(), input, ..Invocation::default() })
    }

    fn runs(&mut self, agent: usize, id: &str, site: &str) -> bool {
        let input = self.on(site);
        matches!(self.call(agent, id, input), Got::Run(_))
    }

    fn bounds(&mut self, id: &str, site: &str) -> CallConstraints {
        let input = self.on(site);
        let Got::Run(bounds) = self.call(0, id, input) else { panic!("it did not run") };
        *bounds
    }

    fn ask_with(&mut self, agent: usize, id: &str, input: Value) -> String {
        let Got::Card(request) = self.call(agent, id, input) else { panic!("no card") };
        request
    }

    fn ask(&mut self, agent: usize, id: &str, site: &str) -> String {
        let input = self.on(site);
        self.ask_with(agent, id, input)
    }

    fn approve(&mut self, card: &str, mut request: Value) -> Result<Vec<String>, Refusal> {
        (request["action"], request["requests"]) =
            ("approve".into(), json!([{ "pendingId": card }]));
        let request = from_value(request).unwrap();
        let decided = self.real.decide(op::ApproveCards { decider: OWNER, request })?;
        Ok(decided.into_iter().map(|card| card.request).collect())
    }

    fn allow(&mut self, site: &str) -> String {
        let card = self.ask(0, CLICK, site);
        self.approve(&card, json!({ "site": true })).unwrap();
        card
    }

    /// The agent has heard of the denial, so that the same input is a new call.
    fn deny(&mut self, id: &str, input: &Value) {
        let card = self.ask_with(0, id, input.clone());
        let request = json!({ "action": "deny", "requests": [{ "pendingId": card }] });
        self.real.act(op::DenyCards { decider: OWNER, request: from_value(request).unwrap() });
        assert!(matches!(self.call(0, id, input.clone()), Got::Other));
    }

    fn card(&mut self, id: &str) -> Value {
        json!(self.real.act(op::ShowCard { id: id.into(), detail: CardDetail::Masked }))
    }

    fn listed(&mut self) -> Value {
        json!(self.real.act(op::ListGrants {}))
    }
}

#[test]
fn it_covers_one_agents_covered_capabilities_on_one_origin() {
    let mut scene = Scene::allowed();
    assert_eq!(scene.bounds(FILL, SHOP).sites.unwrap(), [SHOP]);
    assert!(scene.runs(0, CLICK, SHOP));
    for (agent, id, site) in [(0, SCRIPT, SHOP), (0, CLICK, BANK), (1, CLICK, SHOP)] {
        scene.ask(agent, id, site);
    }
    let request = from_value(json!({ "capabilities": [CLICK, FILL, HOVER] })).unwrap();
    scene.real.act(op::EditAgent { agent: "a".into(), request });
    scene.ask(0, HOVER, SHOP);
    scene.allow(BANK);
    assert_eq!(scene.bounds(CLICK, SHOP).sites.unwrap(), [BANK, SHOP]);
    assert_eq!(scene.bounds(HOVER, BANK).sites.unwrap(), [BANK]);
}

#[test]
fn a_card_offers_the_site_of_its_preview_and_no_other_can_be_approved_for_one() {
    let mut scene = Scene::new();
    let card = scene.ask(0, CLICK, SHOP);
    let offer = scene.card(&card)["siteOffer"].take();
    assert_eq!((&offer["origin"], &offer["capabilities"]), (&json!(SHOP), &json!([CLICK, FILL])));
    let terms = offer["terms"].as_str().unwrap();
    assert!(
        terms.contains("passwords") && terms.ends_with("It does not cover: script."),
        "{terms}"
    );

    let with_window = json!({ "site": true, "trustWindow": { "kind": "1h" } });
    assert_eq!(scene.approve(&card, with_window).unwrap_err().code, Code::Invalid);
    for card in [scene.ask(0, SCRIPT, SHOP), scene.ask_with(0, CLICK, json!({}))] {
        assert_eq!(scene.card(&card)["siteOffer"], Value::Null);
        let refusal = scene.approve(&card, json!({ "site": true })).unwrap_err();
        assert!(refusal.message.contains("offers no site"), "{refusal}");
    }
    scene.approve(&card, json!({ "site": true, "dryRun": true })).unwrap();
    assert_eq!(scene.listed(), json!({ "grants": [] }));
    assert_eq!(scene.real.ledger.calls.cards().len(), 3);
}

#[test]
fn it_settles_the_agents_other_cards_for_the_site_and_a_denial_still_holds() {
    let mut scene = Scene::new();
    let (denied, denied_later) = (scene.on(SHOP), scene.on(SHOP));
    scene.deny(CLICK, &denied);
    scene.deny(CLICK, &denied_later);
    scene.ask_with(0, CLICK, denied);
    let covered = scene.ask(0, FILL, SHOP);
    for (agent, id, site) in [(0, SCRIPT, SHOP), (0, CLICK, BANK), (1, CLICK, SHOP)] {
        scene.ask(agent, id, site);
    }
    let named = scene.ask(0, CLICK, SHOP);
    assert_eq!(scene.approve(&named, json!({ "site": true })).unwrap(), [covered, named]);

    // Allowing the site again gives it a new end, and no second entry.
    scene.real.minute = 10;
    let held = scene.ask_with(0, CLICK, denied_later);
    scene.approve(&held, json!({ "site": true })).unwrap();
    let sites = scene.real.act(op::ListGrants {}).sites;
    assert_eq!(Vec::from_iter(sites.iter().map(|it| it.expires_at.millis() / 60_000)), [25]);
}

#[test]
fn a_standing_grant_wins_and_the_owners_constraints_hold() {
    let mut scene = Scene::new();
    let limit =
        json!({ "origins": ["shop.example"], "allow": { "field": "site", "values": [SHOP] } });
    scene.connect(0, json!({ "standing": [FILL], "constraints": { CLICK: limit } }));
    scene.allow(SHOP);
    assert_eq!(scene.bounds(FILL, BANK).sites, None);
    let bounds = scene.bounds(CLICK, SHOP);
    assert_eq!(json!(bounds.origins).as_array().unwrap().len(), 1);
    assert_eq!(Vec::from_iter(bounds.standing_origins.keys()), ["fill"]);
    let outside = scene.on(BANK);
    assert!(matches!(scene.call(0, CLICK, outside), Got::Other));
}

#[test]
fn a_grant_that_has_run_out_counts_for_nothing_before_it_is_swept() {
    let mut scene = Scene::new();
    scene.connect(0, json!({ "standing": [SCRIPT], "trustWindow": { "kind": "1h" } }));
    scene.real.minute = 50;
    scene.allow(SHOP);
    assert!(scene.bounds(CLICK, SHOP).standing_origins.contains_key("script"));
    scene.real.minute = 64;
    assert!(scene.bounds(CLICK, SHOP).standing_origins.is_empty());
    scene.real.minute = 65;
    assert!(!scene.runs(0, CLICK, SHOP));
    assert_eq!(scene.listed(), json!({ "grants": [] }));
}

#[test]
fn it_is_no_standing_grant_and_no_token_or_reconnection_carries_it() {
    let mut scene = Scene::new();
    let card = scene.allow(SHOP);
    let session = scene.real.session(0);
    assert_eq!(scene.listed()["grants"], json!([]));
    assert!(scene.real.act(op::ShowSubset { agent: "a".into() }).standing.is_empty());
    let offered = scene.real.act(op::ListOffered { caller: Caller::Session(session) });
    assert!(offered.capabilities.iter().all(|(_, is_standing)| !is_standing));
    assert_eq!(offered.sites[0].origin, SHOP);

    // The card's token is for the card's own call.
    let token = scene.real.act(op::CheckRequest { session, id: card }).token.unwrap().token;
    let call = Invocation { id: CLICK.into(), input: scene.on(SHOP), ..Invocation::default() };
    assert!(matches!(scene.send(Caller::Token(Digest::of(token)), call), Got::Other));
    let requests = [GrantRequest { id: CLICK.into(), verbs: None, constraint: None, input: None }];
    let (requests, metadata, preflight) = (requests.into(), <_>::default(), <_>::default());
    let step = scene.real.act(op::RequestGrants { session, requests, metadata, preflight });
    let GrantStep::Answered(reply) = step else { panic!("no reply") };
    assert_eq!(
        (&json!(reply)["pending"], &json!(reply)["partialToken"]),
        (&json!([CLICK]), &Value::Null)
    );

    scene.real.act(op::RevokeAgent { agent: "a".into(), delete: false });
    assert!(scene.real.ledger.agents["a"].former_grants.values().all(Vec::is_empty));
    scene.connect(0, json!({}));
    assert_eq!(scene.listed(), json!({ "grants": [] }));
}

#[test]
fn it_outlasts_a_restart_a_pause_and_a_clock_set_back_until_its_end() {
    let mut scene = Scene::new();
    scene.real.minute = 100;
    scene.allow(SHOP);
    scene.real.act(op::Pause { decider: OWNER });
    assert!(!scene.runs(0, CLICK, SHOP));
    scene.real.act(op::Resume { decider: OWNER });
    scene.real.minute = 0;
    scene.real.act(op::FollowClockRollback { span: Duration::from_mins(100) });
    scene.real.restart_with(catalog(0));
    scene.real.ledger.recompute_next_expiry();
    assert!(scene.real.ledger.next_expiry().millis() <= 15 * 60_000);
    for (minute, is_live) in [(14, true), (15, false)] {
        scene.real.minute = minute;
        scene.real.act(op::Expire {});
        scene.real.restart_with(catalog(0));
        assert_eq!(scene.real.ledger.site_grants().count(), usize::from(is_live));
        assert_eq!(scene.runs(0, CLICK, SHOP), is_live);
    }
}

#[test]
fn it_ends_as_any_grant_does() {
    let ends: [fn(&mut Scene); 5] = [
        |it| drop(it.real.act(op::RevokeSite { agent: "a".into(), origin: SHOP.into() })),
        |it| drop(it.real.act(op::RevokeGrant { agent: "a".into(), capability: CLICK.into() })),
        |it| it.real.act(op::EditSources { catalog: Some(catalog(1)), saved_secrets: Vec::new() }),
        |it| it.connect(0, json!({})),
        |it| {
            for capabilities in [json!([FILL]), json!([CLICK, FILL])] {
                let request = from_value(json!({ "capabilities": capabilities })).unwrap();
                it.real.act(op::EditAgent { agent: "a".into(), request });
            }
        },
    ];
    for (end, keeps_the_rest) in ends.into_iter().zip([false, true, false, false, true]) {
        let mut scene = Scene::allowed();
        end(&mut scene);
        assert!(scene.real.act(op::ListReadyCalls {}).is_empty());
        assert!(!scene.runs(0, CLICK, SHOP));
        assert_eq!(scene.runs(0, FILL, SHOP), keeps_the_rest);
    }
}

#[test]
fn ending_one_site_leaves_the_others() {
    let mut scene = Scene::allowed();
    let at_bank = scene.allow(BANK);
    let end = || op::RevokeSite { agent: "a".into(), origin: SHOP.into() };
    scene.real.act(end());
    assert!(scene.real.decide(end()).is_err());
    assert_eq!(scene.real.record(&at_bank).state, CallState::Approved);
    assert_eq!(scene.bounds(CLICK, BANK).sites.unwrap(), [BANK]);
}

#[test]
fn a_background_call_off_the_site_gets_a_card_and_no_run() {
    let mut scene = Scene::allowed();
    let caller = Caller::Session(scene.real.session(0));
    let mut send = |site| {
        let (id, input) = (CLICK.into(), scene.on(site));
        let got =
            scene.send(caller, Invocation { id, input, in_background: true, ..<_>::default() });
        (got, scene.previews.clone())
    };
    let (got, previews) = send(SHOP);
    assert!(matches!(got, Got::Run(bounds) if bounds.sites.is_some()));
    assert_eq!(previews, [PreviewUse::SiteCheck]);
    let (got, previews) = send(BANK);
    assert!(matches!(got, Got::Card(_)));
    assert_eq!(previews, [PreviewUse::SiteCheck, PreviewUse::Card]);
}

#[test]
fn a_picture_is_asked_for_once_and_no_listing_carries_it() {
    let mut scene = Scene::new();
    let input = scene.on(SHOP);
    let id = scene.ask_with(0, CLICK, input.clone());
    assert_eq!(scene.previews, [PreviewUse::Card]);
    scene.ask_with(0, CLICK, input);
    assert_eq!(scene.previews, [PreviewUse::Comparison]);
    let again = scene.real.act(op::SelectPreviews { selection: CardSelection::All });
    assert_eq!(again[0].made_for, PreviewUse::Comparison);

    let card = scene.card(&id);
    assert!(card["hasPicture"] == true && !card.to_string().contains("JPEG"), "{card}");
    assert_eq!(scene.real.act(op::ShowPicture { id, capability: None }).jpeg_base64, "JPEG");
}
