//! The engine, through the library and the server.

mod amends;
mod budgets;
mod conditions;
mod dollars;
mod evidence;
mod outcomes;
mod outputs;
mod own_rules;
mod properties;
mod refusals;
mod scenarios;
mod scoring;
mod send_back;
