//! Every operation of the policy. Nothing else can start a transaction on the ledger.
//!
//! A row gives the operation, its input, its result and the function that decides it. A `read`
//! cannot have effects. A row that ends in `?` can refuse, and a refusal has no effects.

use plexus_protocol::{call::CallConstraints, preview::Picture};
use plexus_wire::{
    AgentView, CardList, CardResult, CardView, DecisionRequest, EnrollReply, ExposureView,
    GrantList, LockState, RequestStatusReply, RevokeReply, RunView, SubsetRequest, SubsetView,
    TokenView,
};
use serde_json::{Value, value::RawValue};

use crate::{
    decisions::{calls::*, *},
    prelude::*,
    *,
};

/// A row of the table, as a value that can be sent to the authority actor.
pub trait Operation: Into<AnyOperation> {
    type Output;

    /// `None` for the output of another operation.
    fn output(any: AnyOutput) -> Option<Self::Output>;
}

/// Decides one operation. The ledger stays as it is until the caller applies the effects.
pub fn decide(
    operation: AnyOperation,
    ledger: &Ledger,
    now: Time,
    random: &dyn Random,
    waiters: &dyn Waiters,
) -> Result<(AnyOutput, Effects), Refusal> {
    let mut tx = Transaction { ledger, now, random, waiters, effects: Effects::default() };
    Ok((dispatch(&mut tx, operation)?, tx.effects))
}

/// Declares a struct for each row, the enums of all operations and all outputs, and `dispatch`.
macro_rules! table {
    (@read $tx:ident) => { &*$tx };
    (@change $tx:ident) => { $tx };
    ($tx:ident; $(
        $(#[$doc:meta])*
        $access:ident $name:ident $({ $($field:ident: $type:ty),* })? -> $output:ty = $decide:expr;
    )*) => {
        $(
            $(#[$doc])*
            pub struct $name { $($(pub $field: $type),*)? }

            impl From<$name> for AnyOperation {
                fn from(operation: $name) -> Self { Self::$name(operation) }
            }

            impl Operation for $name {
                type Output = $output;

                fn output(any: AnyOutput) -> Option<$output> {
                    if let AnyOutput::$name(output) = any { Some(output) } else { None }
                }
            }
        )*

        pub enum AnyOperation { $($name($name)),* }

        pub enum AnyOutput { $($name($output)),* }

        #[allow(clippy::unit_arg)]
        fn dispatch($tx: &mut Transaction, operation: AnyOperation) -> Result<AnyOutput, Refusal> {
            Ok(match operation {
                $(AnyOperation::$name($name { $($($field),*)? }) => {
                    let $tx = table!(@$access $tx);
                    AnyOutput::$name($decide)
                })*
            })
        }
    };
}

table! {
    tx;

    // ---- An agent reads. A row with `agent` takes an id that the same request has authenticated.

    read Identify { caller: Caller } -> String
        = identity::identify(tx, caller)?.0.to_owned();
    read AttributeCall { caller: Caller } -> (String, Option<Refusal>)
        = identity::attribute(tx, caller)?;
    read TokenHolder { token: Digest } -> String
        = identity::unrevoked_token(tx, token)?.agent.clone();
    read SessionEnd { session: Digest } -> Time
        = identity::live_session(tx, session)?.expires_at;
    read MayReceive { session: Digest, audience: Audience } -> bool
        = identity::may_receive(tx, session, &audience)?;
    read ListOffered { caller: Caller } -> OfferedCapabilities
        = views::offered(tx, caller)?;
    read FindOffered { agent: String, id: String } -> Option<CapabilityRef>
        = tx.ledger.offered_to(&agent, &id);
    read ListOwnGrants { agent: String } -> GrantList
        = views::grants(tx, [&agent].into_iter());
    read FindCall { caller: Caller, id: String } -> Box<CallRecord>
        = delivery::own_call(tx, caller, &id)?.clone().into();
    read FindRun { caller: Caller, id: String } -> Box<CallRecord>
        = delivery::own_run(tx, caller, &id)?.clone().into();
    read FindUnansweredRun { caller: Caller, capability: String, input: Digest } -> String
        = delivery::unanswered_run(tx, caller, &capability, input)?;
    read ShowAccessTerms { caller: Caller, id: String } -> AccessTerms
        = parts::terms(tx, caller, &id)?;
    read CheckAccessTerms { caller: Caller, id: String, terms: AccessTerms } -> ()
        = parts::check(tx, caller, &id, &terms)?;

    // ---- An agent uses, asks for or gives up authority. None of these creates any.

    change Enroll { code: Digest } -> EnrollReply
        = identity::enroll(tx, code)?;
    change OpenSession { pat: Digest } -> String
        = identity::open_session(tx, pat)?;
    change Admit { caller: Caller, call: Arc<Invocation>, preflight: Preflight } -> Admission
        = admit::admit(tx, caller, &call, &preflight)?;
    change DetachCall { caller: Caller, record: Box<CallRecord>, ticket: Arc<Ticket> } -> ()
        = running::detach(tx, caller, *record, &ticket)?;
    change CancelCall { caller: Caller, id: String, via: Via } -> ()
        = ending::cancel(tx, caller, &id, via)?;
    change AbandonCall { caller: Caller, id: String, via: Via } -> ()
        = ending::abandon(tx, caller, &id, via)?;
    change RequestGrants { session: Digest, requests: Arc<[GrantRequest]>, metadata: CallMetadata,
                           preflight: GrantPreflight } -> GrantStep
        = grant_requests::request(tx, session, &requests, &metadata, &preflight)?;
    change CheckRequest { session: Digest, id: String } -> RequestStatusReply
        = grant_requests::status(tx, session, &id)?;
    change RefreshToken { token: Digest, session: Digest, jti: String } -> TokenView
        = tokens::refresh(tx, token, session, &jti)?;
    change GiveUpToken { token: Digest, jti: String } -> RevokeReply
        = revoke::own_token(tx, token, &jti)?;

    // ---- The owner looks. The routes have checked the owner's credential.

    read ListAgents -> Vec<AgentView>
        = views::agents(tx);
    read ShowSubset { agent: String } -> SubsetView
        = views::subset(tx, &agent)?;
    read ShowListingBounds { agent: String, source: Arc<Source> } -> CallConstraints
        = checks::listing_bounds(tx.ledger, &tx.ledger.agent(&agent)?.id, &source);
    read ListGrants -> GrantList
        = views::grants(tx, tx.ledger.agents.keys());
    read CountGrants { source: String } -> usize
        = views::count_grants(tx, &source);
    read ListRuns -> Vec<RunView>
        = views::runs(tx);
    read ListOpenRequests -> Vec<OpenRequest>
        = views::open_requests(tx.ledger);
    read ShowCatalog -> (Arc<Catalog>, u64)
        = (tx.ledger.catalog.clone(), tx.ledger.revision);
    read ListExposure { with_disabled: bool } -> Vec<ExposureView>
        = views::exposure(tx, with_disabled);
    read ShowCard { id: String, detail: CardDetail } -> Box<CardView<Arc<RawValue>>>
        = cards::show(tx, &id, detail)?.into();
    read ShowPicture { id: String, capability: Option<String> } -> Picture
        = cards::picture(tx, &id, capability.as_deref())?;
    read ShowProgress { cards: Arc<[DecidedCard]>, wait_for: WaitFor } -> Option<Vec<CardResult>>
        = cards::progress(tx, &cards, wait_for);
    /// Its one effect is to note which revision of each card the owner has seen.
    change ListCards { detail: CardDetail, seen: bool } -> CardList<Arc<RawValue>>
        = cards::list(tx, detail, seen);

    // ---- The owner takes authority away. These hold even if they cannot be saved.

    change DenyCards { decider: Decider, request: DecisionRequest<Constraint> } -> Vec<DecidedCard>
        = approvals::deny(tx, &decider, &request)?;
    change RevokeAgent { agent: String, delete: bool } -> ()
        = agents::revoke(tx, &agent, delete)?;
    /// An edit that is refused as locked unless it only takes away.
    change NarrowAgent { agent: String, request: SubsetRequest<Constraint>, locked: Refusal } -> ()
        = agents::edit(tx, &agent, request, Err(locked))?;
    change RevokeGrant { agent: String, capability: String } -> RevokeReply
        = revoke::grant(tx, &agent, &capability)?;
    change RevokeSite { agent: String, origin: String } -> RevokeReply
        = sites::revoke(tx, &agent, &origin)?;
    change RevokeToken { jti: String } -> RevokeReply
        = revoke::any_token(tx, &jti)?;
    change HideCapability { id: String } -> ()
        = sources::expose(tx, &id, false)?;
    change Pause { decider: Decider } -> ()
        = pause::set(tx, true, &decider);
    change NarrowSources { catalog: Arc<Catalog> } -> ()
        = sources::narrow(tx, &catalog);

    // ---- The owner gives authority, or may. The routes have checked that the owner is present.

    change ApproveCards { decider: Decider, request: DecisionRequest<Constraint> }
        -> Vec<DecidedCard>
        = approvals::approve(tx, &decider, &request)?;
    change ConnectAgent { request: SubsetRequest<Constraint> } -> Connected
        = agents::connect(tx, request)?;
    change EditAgent { agent: String, request: SubsetRequest<Constraint> } -> ()
        = agents::edit(tx, &agent, request, Ok(()))?;
    change ExposeCapability { id: String } -> ()
        = sources::expose(tx, &id, true)?;
    change ConfirmGone { key: ExclusionKey } -> ()
        = exclusions::confirm_gone(tx, &key)?;
    change Resume { decider: Decider } -> ()
        = pause::set(tx, false, &decider);
    change EditSources { catalog: Option<Arc<Catalog>>, saved_secrets: Vec<String> } -> ()
        = sources::edit(tx, catalog.as_ref(), &saved_secrets);

    // ---- The gateway reads, for its own tasks.

    read NextExpiry -> Time
        = tx.ledger.next_expiry();
    read FindFormerHolder { caller: Caller } -> Option<(String, RefusalCause)>
        = identity::former_holder(tx.ledger, caller);
    read ExplainRefusal { agent: String, id: String, input: Value } -> Option<RefusalCause>
        = checks::refusal_cause(tx.ledger, &agent, &id, &input);
    read ListReadyCalls -> Vec<ReadyCall>
        = running::ready(tx);
    read StopCause { id: String } -> Option<String>
        = running::stop_cause(tx, &id);
    read SelectPreviews { selection: CardSelection } -> Vec<PreviewRequest>
        = previews::select(tx, &selection);

    // ---- The gateway reports what has happened.

    change StartGateway { version: &'static str, owner_lock: LockState, catalog: Arc<Catalog> }
        -> ()
        = sources::start(tx, version, owner_lock, &catalog);
    change HideTools { ids: BTreeSet<String> } -> () = sources::hide_tools(tx, &ids);
    /// A worker has listed other tools, met its server's certificate for the first time, or found
    /// something excluded under a new name.
    change AdoptDiscovery { catalog: Arc<Catalog> } -> ()
        = sources::adopt(tx, &catalog);
    /// It can only add exclusions.
    change RecordExclusions { updates: Vec<ExclusionUpdate> } -> ()
        = exclusions::record(tx, updates);
    change ForgetUnusedExclusions -> ()
        = exclusions::forget_unused(tx);
    change Expire -> ()
        = revoke::expired(tx);
    change FollowClockRollback { span: Duration } -> ()
        = clock_rollback::shift_expiries(tx, span);
    change AddPreview { key: CallKey, preview: PreviewResult } -> ()
        = previews::arrive(tx, &key, &preview);
    change StartApproved { id: String, source: Result<(), Refusal> }
        -> Option<(Box<Ticket>, Arc<Invocation>)>
        = running::start_approved(tx, &id, source);
    change FinishCall { id: String, end: CallEnd, output: Option<String> } -> ()
        = running::finish(tx, &id, end, output);
    change MarkDelivered { id: String } -> ()
        = delivery::deliver_by_id(tx, &id);
    change MarkDenialDelivered { request: String } -> ()
        = grant_requests::deliver_denial(tx, &request);
}
