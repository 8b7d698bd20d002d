use std::sync::Arc;

use super::*;

struct Fixture {
    index: FullTextIndex,
    documents: Vec<Arc<IndexedDocument>>,
}

impl Fixture {
    fn new<'a>(documents: impl IntoIterator<Item = Document<'a>>) -> Self {
        let mut fixture = Self { index: FullTextIndex::new().unwrap(), documents: Vec::new() };
        fixture.add(documents);
        fixture
    }

    fn of_bodies(bodies: &[&str]) -> Self {
        Self::new(bodies.iter().map(|text| body(text)))
    }

    fn add<'a>(&mut self, documents: impl IntoIterator<Item = Document<'a>>) {
        self.documents.extend(documents.into_iter().map(|it| self.index.add(&it).unwrap()));
        self.index.commit(self.documents.iter().map(|it| &**it)).unwrap();
    }

    fn rank<T>(&self, visible: usize, query: &str, look: impl Fn(&Ranking) -> T) -> T {
        let collection = Collection::new(&self.index, self.documents[..visible].iter()).unwrap();
        look(&Ranking::new(&collection, &Query::new(query).unwrap(), |_| true).unwrap())
    }

    fn find(&self, query: &str) -> Vec<usize> {
        self.rank(self.documents.len(), query, |ranking| ranking.places())
    }
}

fn body(body: &str) -> Document<'_> {
    Document { body, ..Document::default() }
}

#[test]
fn each_word_finds_its_other_forms_and_nothing_else() {
    let cases = [
        ("She was hoping for happiness.", "hope|happy|HOPES"),
        ("We bought two loaves and are using them.", "buying|loaf|used|buys"),
        ("The Wi-Fi at the café", "wifi|wi fi|cafe|CAFÉS"),
        ("Die Rechnungen für die Häuser sind noch nicht bei uns.", "Rechnung|Haus|hauser"),
        ("Nous avons réparé les chevaux de bois dans le jardin.", "reparer|cheval|jardins"),
        ("Las canciones que el coro cantaba por la noche.", "cancion|cantar"),
        ("Заметки о новой квартире", "квартира|заметка|новый"),
        ("如何解决同步冲突的问题", "同步冲突怎么办|冲突"),
        ("猫のごはんは冷蔵庫にあります", "猫|冷蔵庫はどこ"),
        ("여권을 서랍에 넣었다", "여권은 어디에 있나요|서랍"),
        ("วิธีทำต้มยำกุ้ง", "ต้มยำ"),
    ];
    let fixture = Fixture::new(cases.map(|(text, _)| body(text)));
    for (place, (_, queries)) in cases.iter().enumerate() {
        for query in queries.split('|') {
            assert_eq!(fixture.find(query), [place], "{query}");
        }
    }
    for query in ["hop", "usher"] {
        assert_eq!(fixture.find(query), [0; 0], "{query}");
    }
}

#[test]
fn a_relative_makes_a_hit_only_if_no_document_has_the_word_itself() {
    let fixture = Fixture::of_bodies(&[
        "a plan",
        "a planet",
        "washing machine",
        "sewing machine",
        "Steuererklärung",
    ]);
    assert_eq!(fixture.find("plans"), [0]);
    assert_eq!(fixture.find("washer"), [2]);
    assert_eq!(fixture.find("steuer"), [4]);
    let fixture = Fixture::of_bodies(&["sewing machine", "washing machine", "washer", "other"]);
    assert_eq!(fixture.find("washer machine"), [2, 1, 0]);
}

#[test]
fn the_rules_of_a_language_hold_only_for_documents_in_it() {
    let fixture = Fixture::of_bodies(&[
        "The die is in the box with all of the cars.",
        "Die Katze ist nicht auf dem Sofa, und der Hund auch nicht.",
        "We take care of the cat and of the dog.",
    ]);
    assert_eq!(fixture.find("die box"), [0]);
    assert_eq!(fixture.find("car"), [0]);
}

#[test]
fn stop_words_count_only_alone_or_in_capitals() {
    let fixture = Fixture::of_bodies(&[
        "The Who",
        "budget for the garden",
        "IT budget",
        "vitamin D",
        "vitamin C",
    ]);
    assert_eq!(fixture.find("what is the garden for"), [1]);
    assert_eq!(fixture.find("the who")[0], 0);
    assert_eq!(fixture.find("our IT budget"), [2, 1]);
    assert_eq!(fixture.find("vitamin d"), [3, 4]);
    assert!(Query::new(" ?! ❤️").is_none());
}

#[test]
fn a_name_counts_for_more_than_a_label_and_a_label_for_more_than_the_body() {
    let text = "some words about other things";
    let fixture = Fixture::new([
        Document { names: vec!["Shopping list"], ..body("a kettle and a kettle, things") },
        Document {
            names: vec!["Kitchen things"],
            labels: vec!["kettle"],
            ..body("some words about a kettle")
        },
        Document { names: vec!["Old kettle repair"], labels: vec!["other"], ..body(text) },
        Document { names: vec!["Tea", "Kettles"], labels: vec!["other"], ..body(text) },
    ]);
    let found = fixture.find("kettle");
    assert_eq!((found[0], found[3]), (3, 0));
}

#[test]
fn words_that_stand_together_rank_higher_and_make_the_passage() {
    let filler = "lorem ipsum dolor ".repeat(30);
    let apart = format!("sync sync {filler} {filler} conflict");
    let together = format!("sync {filler} sync conflict {filler}");
    let fixture = Fixture::of_bodies(&[&apart, &together]);
    let found = fixture.rank(2, "sync conflicts", |it| (it.places(), it.passage(1).unwrap()));
    assert_eq!(found, (vec![1, 0], together.find("sync conflict")));
}

#[test]
fn the_only_document_with_all_the_words_together_comes_first_however_long_it_is() {
    let log = format!("{0}The spare key is under the pot. {0}", "lorem ipsum dolor ".repeat(3000));
    let keys = (0..80).map(|_| Document { names: vec!["Sticky keys"], ..body("press the key") });
    let others = (0..300).map(|_| body("some other words"));
    let fixture = Fixture::new(keys.chain(others).chain([body(&log)]));
    assert_eq!(fixture.find("where is the spare key")[0], 380);
}

#[test]
fn a_document_that_is_not_kept_is_gone() {
    let mut fixture = Fixture::of_bodies(&["plum", "plum fig"]);
    fixture.documents.remove(0);
    fixture.index.add(&body("plum, never kept")).unwrap();
    fixture.add([body("fig")]);
    assert_eq!((fixture.find("plum"), fixture.index.searcher().num_docs()), (vec![0], 2));
    assert_eq!(fixture.rank(0, "plum", |ranking| ranking.places()), [0; 0]);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(24))]

    #[test]
    fn documents_outside_the_collection_change_no_ranking(
        visible in proptest::collection::vec("((plums?|figs?|kiwi|nut|die|katzen?) ){1,9}", 1..9),
        hidden in proptest::collection::vec("((plum|fig|und|die|nicht|katze) ){1,40}", 1..9),
        query in "((plum|fig|kiwi|die|katze) ){1,4}",
    ) {
        let mut fixture = Fixture::new(visible.iter().map(|text| body(text)));
        let alone = fixture.find(&query);
        fixture.add(hidden.iter().map(|text| body(text)));
        assert_eq!(fixture.rank(visible.len(), &query, |ranking| ranking.places()), alone);
    }
}
