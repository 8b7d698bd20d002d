//! What filters and summaries know of a row, beyond the table's own columns. SQLite would compute
//! further columns for every insert, so these are only expressions.

/// A `CallResult` for the one event that ends a call, and NULL for all others. No row stands for a
/// repeat, a further part of a result, or a try that went on to ask the owner.
pub const RESULT: &str = "CASE type
    WHEN 'invoke' THEN CASE
        WHEN outcome = 'ok' THEN CASE
            WHEN event ->> '$.detail.part' IS NOT NULL THEN NULL
            WHEN event ->> '$.detail.flag' = 'program_failed' THEN 'failed'
            WHEN event ->> '$.detail.source.launched' = FALSE THEN 'recorded'
            WHEN event ->> '$.detail.source.exitCode' != 0 THEN 'failed'
            ELSE 'done' END
        WHEN outcome = 'asked' THEN NULL
        WHEN outcome = 'unknown' THEN 'unknown'
        WHEN event ->> '$.detail.reason' = 'needs_approval'
            THEN iif(coalesce(event ->> '$.detail.pendingId', event ->> '$.detail.runId') IS NULL, NULL, 'refused')
        WHEN outcome = 'denied' THEN iif(event ->> '$.detail.pendingId' IS NULL, 'refused', NULL)
        WHEN event ->> '$.detail.cause' = 'excluded' THEN 'refused'
        WHEN event ->> '$.detail.reason' = 'cancelled' THEN 'stopped'
        WHEN event ->> '$.detail.reason' = 'changed_since_approval' AND event ->> 'intentId' IS NULL THEN 'expired'
        WHEN outcome = 'error' THEN 'failed' END
    WHEN 'grant.approved' THEN CASE
        WHEN event ->> '$.detail.onlyGrants' THEN 'allowed'
        -- Up to format 2 an approval named no decider, and ran no call.
        WHEN event ->> '$.detail.by' IS NULL AND event ->> '$.detail.trustWindow.kind' != 'once' THEN 'allowed' END
    WHEN 'grant.denied' THEN 'denied'
    WHEN 'grant.withdrawn' THEN 'withdrawn'
    WHEN 'grant.expired' THEN CASE
        WHEN event ->> '$.detail.wasApproved' THEN 'allowed'
        WHEN event ->> '$.detail.pendingId' IS NOT NULL THEN 'expired' END
    END";

pub const VERB: &str = "event ->> '$.verbs[0]'";

/// Whether the event belongs to a request to the owner.
pub const ASKED: &str = "(event ->> '$.detail.pendingId' IS NOT NULL)";
