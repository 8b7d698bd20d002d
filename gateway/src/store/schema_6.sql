-- A summary also tells how calls ended. The gateway makes the summaries again from the rows.
DELETE FROM audit_blocks;
ALTER TABLE audit_blocks ADD COLUMN result TEXT;
ALTER TABLE audit_blocks ADD COLUMN verb TEXT;
ALTER TABLE audit_blocks ADD COLUMN asked INTEGER;
CREATE INDEX audit_blocks_result ON audit_blocks (result);
