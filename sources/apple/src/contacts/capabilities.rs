//! Searching the address book, and reading one card.

use plexus_kit::{fold::fold, prelude::*};

use super::{
    Contacts,
    contact::{Contact, non_blank},
    matching::ContactMatcher,
};

const SEARCH: CapabilityInfo = CapabilityInfo {
    name: "contacts.search",
    label: "Search contacts",
    describe: "Finds the owner's contacts by part of a name, an email address or a phone number, \
               in order of name.",
};

const READ: CapabilityInfo = CapabilityInfo {
    name: "contacts.read",
    label: "Read a contact",
    describe: "Reads one contact, with labelled emails, phones and postal addresses, and the \
               birthday.",
};

pub fn all() -> Vec<CapabilityDef<Contacts>> {
    vec![CapabilityDef::read(SEARCH, search), CapabilityDef::read(READ, read)]
}

#[derive(Deserialize, JsonSchema)]
struct SearchInput {
    /// Part of a name or an email address, in any case, or 3 or more digits of a phone number.
    query: NonBlank,
    /// The most contacts to return.
    #[serde(default)]
    limit: Limit<20, 50>,
}

impl Input for SearchInput {}

#[derive(Serialize, JsonSchema)]
struct SearchOutput {
    contacts: Vec<ContactHit>,
    /// How many match, returned or not.
    total: usize,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct ContactHit {
    id: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    organization: Option<String>,
    emails: Vec<String>,
    phones: Vec<String>,
}

fn search(
    source: &Contacts,
    input: SearchInput,
    context: &Context,
) -> Result<SearchOutput, Failure> {
    let matcher = ContactMatcher::new(input.query.as_str());
    let mut people = source.people(context.cancel)?;
    people.retain(|person| matcher.matches(person));
    people.sort_by_cached_key(|person| (person.name.as_deref().map(fold), person.id.clone()));
    let (total, limit) = (people.len(), input.limit.get());
    let hits = people.into_iter().take(limit).map(|person| ContactHit {
        id: person.id,
        name: person.name.unwrap_or_default(),
        organization: non_blank(person.organization),
        emails: person.emails,
        phones: person.phones,
    });
    let hits = hits.inspect(|hit| context.saw_titled(&hit.id, &hit.name));
    Ok(SearchOutput { contacts: hits.collect(), total, truncated: total > limit })
}

#[derive(Deserialize, JsonSchema)]
struct ReadInput {
    /// The contact's id, from `contacts.search`.
    id: NonBlank,
}

impl Input for ReadInput {}

#[derive(Serialize, JsonSchema)]
struct ReadOutput {
    contact: Contact,
}

fn read(source: &Contacts, input: ReadInput, context: &Context) -> Result<ReadOutput, Failure> {
    let card = source.card(input.id.as_str(), context.cancel)?.ok_or_else(|| {
        Failure::new(Reason::NotFound, "No contact has that `id`. `contacts.search` gives the ids.")
    })?;
    let contact = Contact::from(card);
    context.saw_titled(&contact.id, &contact.name);
    Ok(ReadOutput { contact })
}
