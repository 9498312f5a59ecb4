"""From the wire to a durable file, a row and a job. No pixel is decoded here."""
