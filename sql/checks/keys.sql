SELECT format('member {} has {} rows', member_id, count(*)) AS detail
FROM members GROUP BY member_id HAVING count(*) > 1
UNION ALL
SELECT format('roll call {} has {} rows, which differ', rollcall_id, count(*))
FROM rollcalls GROUP BY rollcall_id HAVING count(*) > 1
UNION ALL
SELECT format('member {} has {} votes on roll call {}', member_id, count(*), rollcall_id)
FROM votes GROUP BY rollcall_id, member_id HAVING count(*) > 1
UNION ALL
SELECT DISTINCT format('member {} votes but has no row', member_id)
FROM votes ANTI JOIN members USING (member_id)
ORDER BY detail
