-- A statement ends at a semicolon that ends its line. Three fail on purpose: their messages are compared too.
CREATE TABLE item(id INTEGER PRIMARY KEY, kind INT, name TEXT COLLATE NOCASE, price REAL, data BLOB);
WITH RECURSIVE n(i, r) AS (SELECT 1, 12345 UNION ALL SELECT i + 1, (r * 1103515245 + 12345) % 2147483648 FROM n WHERE i < 5000)
    INSERT INTO item SELECT i, r % 37, printf('%s-%x', char(65 + r % 26, 97 + r / 26 % 26, 945 + r % 20), r), r % 100003 / 7.0,
    CAST(printf('%.*c', r % 300, 'x') AS BLOB)
    FROM n;
CREATE INDEX item_kind ON item(kind, price DESC);
CREATE UNIQUE INDEX item_name ON item(lower(name)) WHERE kind > 5;
CREATE TABLE sale(item INT REFERENCES item ON DELETE CASCADE, day TEXT, amount INT CHECK(amount > 0),
    PRIMARY KEY(item, day)) WITHOUT ROWID;
CREATE TABLE audit(what TEXT, old REAL, new REAL, change REAL GENERATED ALWAYS AS (new - old) STORED);
CREATE TRIGGER repriced AFTER UPDATE OF price ON item
    BEGIN INSERT INTO audit VALUES(new.name, old.price, new.price); END;
PRAGMA foreign_keys = ON;
INSERT INTO sale SELECT id, date('2020-02-27', '+' || (id * 7 % 900) || ' days'), 1 + id * id % 13 FROM item;
INSERT INTO sale SELECT id / 2 + 1, date('2020-02-27', '+' || (id % 450 * 7) || ' days'), 3
    FROM item WHERE true
    ON CONFLICT DO UPDATE SET amount = amount + excluded.amount;
ANALYZE;
SELECT kind, count(*), sum(price), avg(length(data)), min(name), max(name) FROM item
    GROUP BY kind HAVING count(*) > 100;
SELECT name, price FROM item WHERE kind BETWEEN 3 AND 6 AND name LIKE '%a%f%' ORDER BY price DESC, id LIMIT 50 OFFSET 7;
SELECT strftime('%Y-%m', day) AS month, total(amount * price), count(DISTINCT kind)
    FROM sale JOIN item ON item = id
    GROUP BY month;
SELECT id, rank() OVER w, sum(price) OVER (w ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), lag(name, 2) OVER w
    FROM item WHERE id % 41 = 0
    WINDOW w AS (PARTITION BY kind % 4 ORDER BY price, id);
SELECT a.id, b.id FROM (SELECT *
    FROM item WHERE id < 90) a
    FULL JOIN (SELECT *
    FROM item WHERE id > 4950) b ON a.kind = b.kind ORDER BY 1, 2;
SELECT kind
    FROM item WHERE price < 90 UNION SELECT amount FROM sale
    EXCEPT SELECT id
    FROM item WHERE name GLOB '[A-F]*' ORDER BY 1;
SELECT id FROM item i WHERE id < 900 AND price > (SELECT 1.9 * avg(price)
    FROM item WHERE kind = i.kind)
    AND EXISTS (SELECT 1 FROM sale WHERE item = i.id AND amount IN (2, 4, 5, 11));
BEGIN;
UPDATE item SET price = round(price * 1.075, 2), data = data || zeroblob(id % 5000) WHERE id % 9 = 2;
SAVEPOINT half;
DELETE FROM item WHERE id % 2;
SELECT count(*), sum(amount) FROM sale;
ROLLBACK TO half;
DELETE FROM item WHERE kind = 11 RETURNING id, hex(substr(name, 2, 3));
COMMIT;
SELECT count(*), sum(change), group_concat(substr(what, 1, 2), '') FROM audit;
INSERT INTO sale VALUES(1, 'never', 0);
INSERT INTO sale VALUES(-1, 'never', 1);
SELEKT 1;
SELECT json_group_object(name, json_array(id, price, NULL)) FROM item WHERE id < 30;
SELECT fullkey, atom FROM json_tree(jsonb_set('{"a":[1,2.5e3,{"b":"\u00e9\n"}],"c":null}', '$.a[#]', json('[true]')));
SELECT 9223372036854775807 + 1, -7 / 2, -7 % 3, 1 << 62, ~5, 1e308 * 10, CAST('12.5e1x' AS NUMERIC),
    printf('%10.3e|%,d|%-6s|%q', 1234.5678, 1234567, 'ab', 'it''s');
SELECT upper(name), replace(name, '-', '::'), instr(name, 'a'), unicode(substr(name, 3)), quote(trim(name, 'ABC0123'))
    FROM item WHERE id % 97 = 0;
SELECT julianday('1999-12-31 23:59:59.5'), datetime(1700000000, 'unixepoch', 'start of month', '-1 year', 'weekday 3');
ALTER TABLE item RENAME COLUMN name TO title;
ALTER TABLE item ADD COLUMN note TEXT DEFAULT 'none';
CREATE VIEW dear AS SELECT title, note FROM item WHERE price > 14000;
SELECT * FROM dear ORDER BY title COLLATE BINARY;
EXPLAIN SELECT * FROM item JOIN sale ON item = id WHERE kind IN (1, 2) OR id = 7 ORDER BY day;
REINDEX;
VACUUM;
SELECT * FROM sqlite_schema;
SELECT * FROM sqlite_stat1;
PRAGMA integrity_check;
