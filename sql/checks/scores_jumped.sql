SELECT format('{} correlates with the last published scores at only {:.2f}', model, corr(new.dim1, old.dim1)) AS detail
FROM member_fits AS new
JOIN published_member_fits AS old USING (model, member_id)
GROUP BY model
HAVING corr(new.dim1, old.dim1) < 0.9
ORDER BY model
