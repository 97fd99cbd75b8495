//! SQLite and Redis.

mod redis;
mod redis_cards;
mod redis_failover;
mod redis_faults;
mod sqlite;
mod sqlite_faults;
mod store_report;
mod upgrades;
mod upheavals;
