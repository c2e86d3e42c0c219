CREATE TABLE orders (order_id INTEGER PRIMARY KEY, country TEXT, amount NUMERIC(10,2), status TEXT, modified_at DATETIME);
INSERT INTO orders VALUES
    (1, 'AR', 120.50, 'paid', '2026-04-01 09:15:00'),
    (2, 'UY', 80.00, 'paid', '2026-04-01 11:40:00'),
    (3, 'AR', 45.25, 'paid', '2026-04-02 10:05:00'),
    (4, 'CL', 300.00, 'cancelled', '2026-04-02 16:30:00');
