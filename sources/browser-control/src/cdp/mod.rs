//! `page.cdp`: the DevTools protocol, as far as it stays in the page.

mod handles;
mod table;
mod validate;

use std::time::Duration;

use plexus_kit::prelude::*;

use self::{table::CdpHandling, validate::CdpParams};
use crate::{
    driver::{BrowserCapability, BrowserControl, JsWorld, PageReport, WebPage},
    frame_isolation::{InputTarget, Point, point_in_tab, send_input},
    screenshot,
};

const CDP: CapabilityInfo = CapabilityInfo {
    name: "page.cdp",
    label: "Send a DevTools command to a page",
    describe: "Sends one Chrome DevTools Protocol command that stays within the page: DOM, CSS, \
               Runtime, Input, Accessibility, Performance, layout, viewport emulation and the \
               page's own cookies. What reaches the browser, other origins, the clipboard or \
               local files is refused. Events are not delivered.",
};

pub fn capability() -> BrowserCapability {
    CapabilityDef::previewed(Verb::Execute, CDP, preview, run)
        .with_deadline(Duration::from_secs(60))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CdpInput {
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
    /// Such as `DOM.getDocument`.
    method: String,
    /// The command's parameters.
    #[serde(default)]
    params: CdpParams,
}

impl Input for CdpInput {
    const PRIVATE: &'static [&'static str] = &["params"];

    fn check(&self) -> Result<(), Failure> {
        validate::classify(&self.method, &self.params).map(drop)
    }
}

#[derive(Serialize, JsonSchema)]
struct CdpOutput {
    #[serde(flatten)]
    report: PageReport,
    /// The command's own result.
    #[schemars(with = "CdpParams")]
    result: Value,
}

fn preview(
    source: &BrowserControl,
    input: CdpInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    if validate::classify(&input.method, &input.params)? == CdpHandling::Navigation {
        source.check_destination(&validate::destination(&input.params)?, context)?;
    }
    source.page((&input.target_id, None), context)?.previewed(Preview {
        summary: format!("Send the DevTools command {}", input.method),
        facts: vec![fact("Method", input.method)],
        text: Some(format!("{:#}", Value::Object(input.params))),
        text_label: Some("Parameters".into()),
        ..Preview::default()
    })
}

fn run(source: &BrowserControl, input: CdpInput, context: &Context) -> Result<CdpOutput, Failure> {
    use CdpHandling::*;

    let CdpInput { target_id, method, mut params } = input;
    let handling = validate::classify(&method, &params)?;
    let page = source.page((&target_id, None), context)?;
    handles::check(&page, &method, &params)?;
    let mut result = match handling {
        Plain => page.command(&method, params.into())?,
        Script => {
            if !params.contains_key("objectId") {
                let document = page.context_of(page.frame(), JsWorld::Main)?;
                params.insert("uniqueContextId".into(), document.into());
            }
            page.command(&method, params.into())?
        }
        Unshared => {
            handles::check_unshared(&page, &method)?;
            let result = page.command(&method, params.into())?;
            handles::check_unshared(&page, &method)?;
            result
        }
        Pointer => send_pointer(&page, &method, params.into())?,
        Keyboard => {
            // With it, a key that the page ignores goes on to the browser's own shortcuts.
            params.shift_remove("nativeVirtualKeyCode");
            let top = page.top_frame()?;
            send_input(&page, InputTarget::Focus, || page.command_on(&top, &method, params.into()))?
        }
        Screenshot => take_screenshot(&page, params)?,
        Navigation => {
            let url = validate::destination(&params)?;
            source.check_destination(&url, context)?;
            let params = json!({ "url": url, "frameId": page.frame().id });
            page.command_on(&page.top_frame()?, &method, params)?
        }
        Cookies => {
            validate::pin_cookies(&method, &mut params, page.url())?;
            page.command(&method, params.into())?
        }
        Persistent(undo, with) => {
            let top = page.top_frame()?;
            page.undo_on_leaving(&top, undo, with.parse().unwrap_or_default());
            page.command_on(&top, &method, params.into())?
        }
    };
    handles::prune(&page, &mut result)?;
    // Only these may cause a navigation. Any other result could be that of the next document.
    let may_navigate =
        matches!(handling, Script | Pointer | Keyboard | Navigation) || result == json!({});
    let report = if may_navigate { page.finish_action()? } else { page.finish_read()? };
    Ok(CdpOutput { report, result })
}

/// Points are taken in the viewport of the page's own frame.
fn send_pointer(page: &WebPage, method: &str, mut params: Value) -> Result<Value, Failure> {
    let has_point = params.get("x").or(params.get("y")).is_some();
    let places = match &mut params {
        whole if has_point => std::slice::from_mut(whole),
        whole => {
            whole.get_mut("touchPoints").and_then(Value::as_array_mut).map_or(&mut [][..], |it| it)
        }
    };
    let mut points = Vec::new();
    for place in places {
        let point = Point::deserialize(&*place)
            .map_err(|_| invalid("params", "must give each point as the numbers `x` and `y`"))?;
        let point = point_in_tab(page, point)?;
        let place = place.as_object_mut().ok_or_else(|| invalid("params", "has a bad point"))?;
        place.extend([("x".into(), point.x.into()), ("y".into(), point.y.into())]);
        points.push(point);
    }
    let top = page.top_frame()?;
    send_input(page, InputTarget::At(&points), || page.command_on(&top, method, params))
}

fn take_screenshot(page: &WebPage, mut params: CdpParams) -> Result<Value, Failure> {
    let top = screenshot::bring_forward(page)?;
    let is_whole = params.get("captureBeyondViewport") == Some(&Value::Bool(true));
    let needs_clip = is_whole || page.frame().parent_id.is_some();
    if needs_clip
        && !params.get("clip").is_some_and(Value::is_object)
        && let (Value::Object(clip_params), _) = screenshot::clip_params(page, &top, is_whole)?
    {
        params.extend(clip_params);
    }
    screenshot::capture(page, &top, &params.into())
}
