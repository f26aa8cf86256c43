SELECT term, format('{} makes {} errors, no fewer than always predicting the majority', model, errors) AS detail
FROM fit_statistics
WHERE NOT coalesce(apre > 0, false)
ORDER BY model
