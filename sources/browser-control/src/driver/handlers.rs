//! Declares the capabilities whose handlers start from the page that the input names.

use plexus_kit::prelude::*;

use super::{browser_control::BrowserControl, page::WebPage};
use crate::page::script::Selector;

pub type BrowserCapability = CapabilityDef<BrowserControl>;
type PageHandler<I, O> = fn(WebPage, I) -> Result<O, Failure>;

/// What an input says about its page: a `targetId`, and a selector that may be a reference.
pub type PageAddress<'a> = (&'a Option<String>, Option<&'a Selector>);
type AddressOf<I> = for<'a> fn(&'a I) -> PageAddress<'a>;

pub fn page_read<I: Input, O: Serialize + JsonSchema + 'static>(
    info: CapabilityInfo,
    run: PageHandler<I, O>,
    address: AddressOf<I>,
) -> BrowserCapability {
    CapabilityDef::read(info, move |source: &BrowserControl, input: I, context: &Context| {
        run(source.page(address(&input), context)?, input)
    })
}

pub fn page_action<I: Input, O: Serialize + JsonSchema + 'static>(
    info: CapabilityInfo,
    preview: PageHandler<I, PreviewOutcome>,
    run: PageHandler<I, O>,
    address: AddressOf<I>,
) -> BrowserCapability {
    let preview = move |source: &BrowserControl, input: I, context: &Context| {
        preview_page(source.page(address(&input), context), |page| preview(page, input))
    };
    let run = move |source: &BrowserControl, input: I, context: &Context| {
        run(source.page(address(&input), context)?, input)
    };
    CapabilityDef::previewed(Verb::Execute, info, preview, run)
}

/// A call that no later preview could mend is refused at once, if the agent may know why. A missing
/// element still gets a card, since an earlier call that waits may bring it.
pub fn preview_page<'a>(
    page: Result<WebPage<'a>, Failure>,
    preview: impl FnOnce(WebPage<'a>) -> Result<PreviewOutcome, Failure>,
) -> Result<PreviewOutcome, Failure> {
    let may_read = page.as_ref().is_ok_and(|page| page.may_list(page.frame()));
    page.and_then(preview).or_else(|failure| {
        let tells_agent = match failure.reason {
            Reason::ChangedSinceRead => true,
            Reason::Ambiguous | Reason::InvalidInput | Reason::WrongKind => may_read,
            _ => false,
        };
        if tells_agent { Ok(refused_at_once(failure)) } else { Err(failure) }
    })
}

/// The agent is told, and the owner gets no card.
pub fn refused_at_once(failure: Failure) -> PreviewOutcome {
    PreviewOutcome { refusal: Some(failure), tells_agent: true, ..PreviewOutcome::default() }
}
