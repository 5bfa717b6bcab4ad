-- One search document for each album, kept right as its artist, discs and tracks change.
CREATE TABLE artists (id int PRIMARY KEY, name text);
CREATE TABLE albums (id int PRIMARY KEY, artist_id int, title text, released date);
CREATE TABLE discs (id int PRIMARY KEY, album_id int, number int);
CREATE TABLE tracks (id int PRIMARY KEY, disc_id int, number int, title text, seconds int);

-- Grouped by the album's key alone, so the deltas are upserts and deletes by album.
CREATE VIEW album_search AS
SELECT a.id, a.title, extract(year FROM a.released) AS year, min(r.name) AS artist,
       coalesce(sum(t.seconds), 0) AS seconds,
       coalesce(jsonb_agg(jsonb_build_object('disc', d.number, 'title', t.title)
                          ORDER BY d.number, t.number) FILTER (WHERE t.id IS NOT NULL),
                '[]') AS tracks
FROM albums a
LEFT JOIN artists r ON r.id = a.artist_id
LEFT JOIN discs d ON d.album_id = a.id
LEFT JOIN tracks t ON t.disc_id = d.id
GROUP BY a.id;
