SELECT term, format('{} puts the {} party right of the {} party', model, left_party, right_party) AS detail
FROM member_fits
JOIN members USING (term, member_id)
JOIN main_parties USING (term)
WHERE NOT is_president
GROUP BY term, model, left_party, right_party
-- By more than chance: in a one-party era the two can be hard to tell apart.
HAVING avg(dim1) FILTER (party = left_party) - avg(dim1) FILTER (party = right_party) > 3 * sqrt(
    var_pop(dim1) * (1 / count(*) FILTER (party = left_party) + 1 / count(*) FILTER (party = right_party))
)
ORDER BY model
