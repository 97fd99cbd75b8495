//! A store's address: one Redis, the nodes of a cluster, or Sentinels and the name that they watch.

use redis::{ConnectionInfo, IntoConnectionInfo, RedisConnectionInfo, RedisResult};

pub struct Address {
    is_tls: bool,
    /// `user:password@`, or nothing.
    credentials: String,
    /// Each `host:port`.
    pub nodes: Vec<String>,
    /// The database and the options, from the slash on.
    tail: String,
    pub sentinel: Option<SentinelService>,
}

pub struct SentinelService {
    pub name: String,
    password: Option<String>,
}

impl Address {
    pub const EXPECTED: &str = "--store must be a file, memory, or an address such as redis://:password@host:6379/0, \
                                rediss://... or redis+sentinel://:password@host:26379,other:26379/mymaster";

    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (credentials, nodes) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let mut address = Self {
            is_tls: scheme.trim_end_matches("+sentinel").ends_with("ss") || scheme.starts_with("valkeys"),
            credentials: credentials.into(),
            nodes: nodes.split(',').map(|node| node.trim().into()).collect(),
            tail: tail.into(),
            sentinel: None,
        };
        if scheme.ends_with("+sentinel") {
            let (path, query) = tail.strip_prefix('/')?.split_once('?').unwrap_or((&tail[1..], ""));
            let (name, database) = path.split_once('/').unwrap_or((path, ""));
            let password = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "sentinel_password");
            let (name, password) =
                (Some(name).filter(|name| !name.is_empty())?.into(), password.map(|(_, text)| text.into()));
            address.sentinel = Some(SentinelService { name, password });
            address.tail = format!("/{database}");
        }
        address.nodes.iter().all(|node| address.of_node(node).is_ok()).then_some(address)
    }

    pub fn is_tls(&self) -> bool {
        self.is_tls
    }

    pub fn of_node(&self, node: &str) -> RedisResult<ConnectionInfo> {
        let scheme = if self.is_tls { "rediss" } else { "redis" };
        format!("{scheme}://{}{node}{}", self.credentials, self.tail).into_connection_info()
    }

    /// The user, the password and the database.
    pub fn login(&self) -> RedisResult<RedisConnectionInfo> {
        Ok(self.of_node(&self.nodes[0])?.redis_settings().clone())
    }

    /// A Sentinel has a password of its own or none, and no databases.
    pub fn of_sentinel(&self, node: &str) -> RedisResult<ConnectionInfo> {
        let mut login = RedisConnectionInfo::default();
        if let Some(password) = self.sentinel.as_ref().and_then(|service| service.password.as_ref()) {
            login = login.set_password(password);
        }
        Ok(self.of_node(node)?.set_redis_settings(login))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_nodes_shares_one_login() {
        let address = Address::parse("rediss+sentinel://me:p%40,ss@a:1,b:2/main/3?sentinel_password=s").unwrap();
        let (login, sentinel) = (address.login().unwrap(), address.of_sentinel("b:2").unwrap());
        assert_eq!((login.username(), login.password(), login.db()), (Some("me"), Some("p@,ss"), 3));
        assert_eq!((sentinel.redis_settings().password(), sentinel.redis_settings().db()), (Some("s"), 0));
        assert!(address.is_tls() && address.nodes == ["a:1", "b:2"] && address.sentinel.unwrap().name == "main");
        assert!(!Address::parse("redis://a").unwrap().is_tls());
        assert!(
            ["redis+sentinel://a:1", "redis+sentinel://a:1/", "redis://a:1,", "redis://a/x"]
                .map(Address::parse)
                .iter()
                .all(Option::is_none)
        );
    }
}
