//! What each player is told to do, as in `fixtures/booking-site/README.md`.

pub const EMAIL: &str = "guest@example.com";
pub const PASSWORD: &str = "made-up pass&word";
pub const CITY: &str = "Lisbon";
pub const HOTEL: &str = "Market Lodge";
/// The site computes it from the row and all eight values.
pub const REFERENCE: &str = "BK-117-780528";

#[derive(Clone, Copy)]
pub enum Control {
    Text,
    Date,
    Select,
    Checkbox,
}

/// By label.
pub const DETAILS: [(&str, Control, &str); 8] = [
    ("Full name", Control::Text, "Test Guest"),
    ("Email", Control::Text, EMAIL),
    ("Phone", Control::Text, "+1 202 555 0100"),
    ("Arrival", Control::Date, "2030-05-17"),
    ("Country", Control::Select, "Portugal"),
    ("Guests", Control::Select, "2 guests"),
    ("Requests", Control::Text, "A quiet room, please."),
    ("I accept the terms", Control::Checkbox, "true"),
];
