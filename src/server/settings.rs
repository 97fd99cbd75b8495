//! `GET /config`.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};

use super::App;
use super::rights::Rights;

/// Get the configuration in force
///
/// It has the keys of the configuration file, without secrets. Only the token with full rights is shown `tokens`,
/// `store` and `alerts.command`.
#[utoipa::path(get, path = "/config", responses((status = 200, description = "The configuration", body = Object)))]
pub async fn get_config(State(app): State<Arc<App>>, Extension(rights): Extension<Rights>) -> Json<toml::Table> {
    let mut config = (**app.config()).clone().without_secrets();
    config.url = None;
    config.url_token = None;
    if rights != Rights::Full {
        config.tokens = BTreeMap::new();
        config.store = None;
        config.alerts.command.clear();
    }
    Json(toml::Table::try_from(config).unwrap_or_default())
}
