-- A publisher's names and counts often differ, and now and then widely: `tally_note` records that. Only
-- many wide differences show that the file is read wrongly.
WITH totalled AS (
    SELECT
        *,
        abs(yeas - source_yeas) + abs(nays - source_nays) > 3 + (source_yeas + source_nays) / 50 AS far_off
    FROM totalled_rollcalls
    WHERE source_yeas + source_nays > 0
)

SELECT
    format(
        'roll call {} has {} to {} where the source''s total is {} to {}',
        rollcall_id, yeas, nays, source_yeas, source_nays
    ) AS detail
FROM totalled
WHERE far_off AND (SELECT count(*) FILTER (far_off) >= 3 + count(*) / 5 FROM totalled)
ORDER BY rollcall_id
