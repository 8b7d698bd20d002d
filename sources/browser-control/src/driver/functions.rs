//! Calls our own functions in a document's isolated world.

use plexus_kit::prelude::*;

use super::{
    frames::{JsWorld, PageFrame},
    page::WebPage,
    values::{text, truncated},
};

impl WebPage<'_> {
    /// Calls a function's source text with JSON arguments in the isolated world, and awaits it.
    pub fn call(&self, function: &str, arguments: &[Value]) -> Result<Value, Failure> {
        self.call_in(&self.frame, function, arguments)
    }

    /// [`Self::call`] in another frame of the tab.
    pub fn call_in(
        &self,
        frame: &PageFrame,
        function: &str,
        arguments: &[Value],
    ) -> Result<Value, Failure> {
        let arguments: Vec<_> = arguments.iter().map(|value| json!({ "value": value })).collect();
        let params = json!({
            "functionDeclaration": function,
            "arguments": arguments,
            "uniqueContextId": self.context_of(frame, JsWorld::Isolated)?,
            "awaitPromise": true,
            "returnByValue": true,
        });
        let mut reply = self.command_on(frame, "Runtime.callFunctionOn", params)?;
        if let Some(details) = reply.get("exceptionDetails") {
            let thrown = details["exception"].get("description").unwrap_or(&details["text"]);
            let thrown = truncated(text(thrown).lines().next().unwrap_or_default());
            return Err(Failure::new(Reason::Upstream, format!("The page threw: {thrown}")));
        }
        Ok(reply.pointer_mut("/result/value").map(Value::take).unwrap_or_default())
    }

    /// Calls a function of the isolated world with the node whose `backendNodeId` a message of
    /// Chrome's gives, and with `argument`.
    pub fn call_on_node(
        &self,
        frame: &PageFrame,
        message: &Value,
        function: &str,
        argument: &str,
    ) -> Result<(), Failure> {
        let world = self.context_of(frame, JsWorld::Isolated)?;
        let number = (self.lease.browser.state().document(&frame.session, &frame.id))
            .and_then(|document| Some(document.isolated_world.as_ref()?.id.clone()));
        let params =
            json!({ "backendNodeId": message["backendNodeId"], "executionContextId": number });
        let node = self.command_on(frame, "DOM.resolveNode", params)?;
        let node = json!({ "objectId": node["object"]["objectId"] });
        // Chrome refuses an argument from any other world than the checked one.
        let params = json!({
            "functionDeclaration": function,
            "arguments": [node, { "value": argument }],
            "uniqueContextId": world,
        });
        let reply = self.command_on(frame, "Runtime.callFunctionOn", params);
        self.clean_up(frame, "Runtime.releaseObject", node);
        reply.map(drop)
    }

    /// What the references to a frame's elements start with.
    pub fn reference_prefix(&self, frame: &PageFrame) -> Result<String, Failure> {
        let world = self.context_of(frame, JsWorld::Isolated)?;
        Ok(self.lease.browser.references.lock().prefix_of(&world, &self.lease.tab, &frame.id))
    }

    /// Chrome's lasting id of the node that a function of the isolated world returns.
    pub fn node_id(&self, function: &str) -> Result<Value, Failure> {
        let world = self.context_of(&self.frame, JsWorld::Isolated)?;
        let params = json!({ "functionDeclaration": function, "uniqueContextId": world });
        let reply = self.command("Runtime.callFunctionOn", params)?;
        let object = json!({ "objectId": reply["result"]["objectId"] });
        let described = self.command("DOM.describeNode", object.clone());
        self.clean_up(&self.frame, "Runtime.releaseObject", object);
        Ok(described?["node"]["backendNodeId"].clone())
    }
}
