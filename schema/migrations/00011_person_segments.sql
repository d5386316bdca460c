-- A person's risk starts from the rate of their segment. Earlier rows have none, and stay as they are.
ALTER TABLE person_facts_from_facts MODIFY QUERY
SELECT person, key, time, toInt32(now() - time) AS delay, kind, code,
    concatWithSeparator('\0', account, template, language, category, billed, listed_category, listed_language, segment, listed_segment) AS labels
FROM facts WHERE member = '';
