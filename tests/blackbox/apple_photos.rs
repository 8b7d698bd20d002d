//! Photos: one contract for both providers, then what only the app can show.

mod exclusions;

use std::{fs, path::Path};

use crate::{
    mac::{Provider, contract},
    support::*,
};

const ALBUMS: &str = "apple-photos.albums.list";
const SEARCH: &str = "apple-photos.search";
const EXPORT: &str = "apple-photos.export";
const EXPORTS: &str = "state/exports/photos";
const STILL: &[u8] = include_bytes!("../../fixtures/apple/photo.jpeg");

/// So far east that noon in UTC is the next day.
fn start(provider: Provider) -> (Gateway, Agent) {
    let gateway = provider.start_with(&[("TZ", "Pacific/Auckland")]);
    let agent = gateway.agent("viewer", &[ALBUMS, SEARCH, EXPORT]);
    (gateway, agent)
}

fn id(number: u32) -> String {
    format!("9D3E4F50-7B16-4C8A-B923-{number:012}/L0/001")
}

fn count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

/// The export must be one still, alone in a folder directly under the exports.
#[track_caller]
fn assert_exports(gateway: &Gateway, agent: &Agent, number: u32, filename: &str) {
    let exported = agent.invoke(EXPORT, json!({ "id": id(number) })).output();
    assert_eq!(exported["filename"], filename);
    let path = Path::new(exported["path"].text());
    let folder = path.parent().unwrap();
    assert_eq!(path, folder.join(filename));
    assert_eq!(folder.parent().unwrap(), gateway.place.path(EXPORTS));
    assert_eq!((fs::read(path).unwrap().as_slice(), count(folder)), (STILL, 1));
}

contract!(
    albums_are_listed_at_every_depth_and_bounded,
    a_search_sees_names_keywords_albums_and_local_days,
    a_search_is_bounded_and_newest_first,
    each_export_is_one_still_in_a_new_folder,
    a_failed_export_leaves_nothing,
    a_diagnosis_gives_counts_alone,
);

fn albums_are_listed_at_every_depth_and_bounded(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let listing = agent.invoke(ALBUMS, json!({})).output();
    assert_eq!(listing["albums"].column("name"), ["Garden", "Best of", "Time-lapse"]);
    assert_eq!(listing["albums"][2]["itemCount"], 105);
    let folders = &listing["folders"];
    assert_eq!(folders.column("name"), ["Trips", "Trips/2025", "Scans"]);
    let id = "A1B0C7D2-5E34-4F68-9A01-000000000005/L0/040";
    assert_eq!(folders[1]["albums"], json!([{ "id": id, "name": "杭州 🏞️", "itemCount": 2 }]));
    assert_eq!((folders[2]["albums"].items().len(), &listing["truncated"]), (200, &json!(true)));
    assert_eq!(agent.invoke(SEARCH, json!({ "album": "Film roll 201" })).output()["scanned"], 0);
}

fn a_search_sees_names_keywords_albums_and_local_days(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let item = json!({
        "id": id(1), "filename": "IMG_2041.HEIC", "date": "2026-05-17T00:00:00+12:00",
        "width": 4032, "height": 3024, "favorite": true,
    });
    let found = agent.invoke(SEARCH, json!({ "query": "SUMMER" })).output();
    assert_eq!(found, json!({ "items": [item], "scanned": 110, "truncated": false }));
    for (input, numbers) in [
        (json!({ "query": "compost" }), &[2][..]),
        (json!({ "query": "🍅" }), &[1]),
        (json!({ "query": "-1 \"final\" <b>100%" }), &[5]),
        (json!({ "album": "杭州 🏞️" }), &[4, 3]),
        (json!({ "album": "杭州\u{3000}🏞" }), &[4, 3]),
        (json!({ "album": "A1B0C7D2-5E34-4F68-9A01-000000000004/L0/040" }), &[3]),
        (json!({ "album": "garden", "start": "2026-05-10", "end": "2026-05-16" }), &[2]),
        (json!({ "start": "2026-05-17", "end": "2026-05-17" }), &[1]),
    ] {
        let found = agent.invoke(SEARCH, input.clone()).output();
        let ids: Vec<_> = numbers.iter().copied().map(id).collect();
        assert_eq!(found["items"].column("id"), ids, "{input}");
    }
    let error = agent.invoke(SEARCH, json!({ "album": "Best of" })).failed("ambiguous");
    error["message"].assert_mentions("000000000004/L0/040 in \"Trips\"");
    agent.invoke(SEARCH, json!({ "album": "Nowhere" })).failed("not_found");
    let backwards = agent.invoke(SEARCH, json!({ "start": "2026-05-17", "end": "2026-05-16" }));
    backwards.body["error"]["message"].assert_mentions("`end` must be later");
}

fn a_search_is_bounded_and_newest_first(provider: Provider) {
    let (_gateway, agent) = start(provider);
    for (limit, count) in [(json!(null), 20), (json!(999), 100)] {
        let found = agent.invoke(SEARCH, json!({ "album": "Time-lapse", "limit": limit })).output();
        assert_eq!((found["items"].items().len(), &found["truncated"]), (count, &json!(true)));
        assert_eq!(found["items"][0]["filename"], "LAPSE105.JPG");
    }
}

fn each_export_is_one_still_in_a_new_folder(provider: Provider) {
    let (gateway, agent) = start(provider);
    assert_exports(&gateway, &agent, 1, "IMG_2041.jpeg");
    assert_exports(&gateway, &agent, 1, "IMG_2041.jpeg");
    assert_exports(&gateway, &agent, 3, "西湖日落.jpeg");
    assert_exports(&gateway, &agent, 5, "-1 \"final\" <b>100%.jpeg");
    assert_eq!(count(&gateway.place.path(EXPORTS)), 4);
}

fn a_failed_export_leaves_nothing(provider: Provider) {
    let (gateway, agent) = start(provider);
    let error = agent.invoke(EXPORT, json!({ "id": id(4) })).failed("upstream");
    error["message"].assert_mentions("iCloud");
    agent.invoke(EXPORT, json!({ "id": "../../a" })).failed("not_found");
    assert_eq!(count(&gateway.place.path(EXPORTS)), 0);
}

fn a_diagnosis_gives_counts_alone(provider: Provider) {
    let gateway = provider.start();
    let report = gateway.owner().post("/sources/apple-photos/diagnose", json!({})).ok().to_string();
    assert!(report.contains("206 albums") && report.contains("110 items"), "{report}");
    assert!(!report.contains("Garden"), "{report}");
}

#[cfg(not(target_os = "macos"))]
mod app {
    use super::*;
    use crate::mac::{StandIn, events_during, runs};

    #[test]
    fn a_live_photo_gives_its_still_even_if_the_movie_came_too() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "photos").set("alwaysOriginals", true);
        assert_exports(&gateway, &agent, 1, "IMG_2041.HEIC");
    }

    #[test]
    fn the_app_writes_only_to_a_passing_folder_outside_the_exports() {
        let (gateway, agent) = start(Provider::Real);
        assert_exports(&gateway, &agent, 2, "IMG_2017.jpeg");
        let request: Value =
            serde_json::from_str(runs(&gateway, "osascript")[0]["stdin"].text()).unwrap();
        let folder = Path::new(request["input"]["folder"].text());
        assert!(!folder.starts_with(gateway.place.path(EXPORTS)) && !folder.exists());
    }

    #[test]
    fn a_search_sends_as_many_events_for_ten_times_the_items() {
        let (gateway, agent) = start(Provider::Real);
        let scan = |count| assert_eq!(agent.invoke(SEARCH, json!({})).output()["scanned"], count);
        let few = events_during(&gateway, || scan(110));
        StandIn::of(&gateway, "photos").set("scale", 10);
        assert_eq!(events_during(&gateway, || scan(1055)), few);
    }

    #[test]
    fn a_large_library_is_only_counted_unless_an_album_is_named() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "photos").set("scale", 50);
        let refusal = || {
            let error = agent.invoke(SEARCH, json!({})).failed("too_large");
            error["message"].assert_mentions("5255 items, over the limit of 5000");
        };
        assert_eq!(events_during(&gateway, refusal), 1);
        assert_eq!(agent.invoke(SEARCH, json!({ "album": "Garden" })).output()["scanned"], 2);
    }
}
