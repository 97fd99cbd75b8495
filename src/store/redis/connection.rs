//! Connects to one Redis, to the primary that Sentinels name, or to a cluster, through the redis crate's clients.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::{ConnectionLike, MultiplexedConnection, PubSub};
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::sentinel::{Sentinel, SentinelNodeConnectionInfo};
use redis::{AsyncConnectionConfig, Client, Cmd, Pipeline, RedisFuture, RedisResult, TlsMode, Value};

use super::address::Address;
use super::shard::Layout;

/// Under the 300 ms that a hook waits, so that a hung Redis costs no verdict.
const PATIENCE: Duration = Duration::from_millis(200);
/// For commands that no hook waits for. A long reply or a busy machine should not pass for an outage.
const LONG_PATIENCE: Duration = Duration::from_secs(2);

pub struct Connector {
    address: Address,
    /// Kept through an outage: it knows the other nodes, and the one in the address may be the one that died.
    cluster: Mutex<Option<ClusterConnection>>,
    /// Kept, as it is asked twice a second.
    sentinel: tokio::sync::Mutex<Option<Sentinel>>,
}

#[derive(Clone)]
pub struct Connection {
    route: Route,
    patience: Duration,
}

#[derive(Clone)]
enum Route {
    /// With its address.
    Node(MultiplexedConnection, Arc<str>),
    Cluster(ClusterConnection),
}

impl Connector {
    pub fn new(address: Address) -> Self {
        Self { address, cluster: Mutex::default(), sentinel: Default::default() }
    }

    /// For messages. It has no password.
    pub fn place(&self) -> String {
        self.address.nodes.join(",")
    }

    /// Channels are not kept apart by database, as keys are.
    pub fn channel(&self) -> String {
        format!("de-monitor:stream:{}", self.address.login().map_or(0, |login| login.db()))
    }

    pub async fn connect(&self) -> RedisResult<Connection> {
        let known = self.cluster.lock().clone();
        let route = match known {
            Some(cluster) => Route::Cluster(cluster),
            None => {
                let (mut node, address) = self.first_that_answers(self.address.nodes.clone(), connect_to).await?;
                if is_in_cluster(&mut node).await? {
                    Route::Cluster(self.join_cluster().await?)
                } else {
                    Route::Node(node, address)
                }
            }
        };
        Ok(Connection { route, patience: PATIENCE })
    }

    /// Whether the Sentinels now name another primary. The old one takes writes for a while, and then discards them.
    pub async fn has_left(&self, connection: &Connection) -> bool {
        let (Some(service), Route::Node(_, address)) = (&self.address.sentinel, &connection.route) else {
            return false;
        };
        self.primary_of(&service.name).await.is_ok_and(|primary| address_of(&primary) != **address)
    }

    /// A cluster passes what is published to all of its nodes, so any will do.
    pub async fn subscriber(&self) -> RedisResult<PubSub> {
        let subscribe = |client: Client| async move { within(LONG_PATIENCE, client.get_async_pubsub()).await };
        let nodes = self.primaries().await.unwrap_or_default().into_iter().chain(self.address.nodes.clone());
        self.first_that_answers(nodes.collect(), subscribe).await
    }

    async fn first_that_answers<T, F: Future<Output = RedisResult<T>>>(
        &self,
        nodes: Vec<String>,
        open: impl Fn(Client) -> F,
    ) -> RedisResult<T> {
        if let Some(service) = &self.address.sentinel {
            return open(self.primary_of(&service.name).await?).await;
        }
        let mut opened = Err(io::Error::from(io::ErrorKind::NotFound).into());
        for node in nodes {
            opened = open(Client::open(self.address.of_node(&node)?)?).await;
            if opened.is_ok() {
                break;
            }
        }
        opened
    }

    async fn primary_of(&self, service: &str) -> RedisResult<Client> {
        let sentinels = self.address.nodes.iter().map(|node| self.address.of_sentinel(node));
        let mut primary = SentinelNodeConnectionInfo::default().set_redis_connection_info(self.address.login()?);
        if self.address.is_tls() {
            primary = primary.set_tls_mode(TlsMode::Secure);
        }
        let mut kept = self.sentinel.lock().await;
        let mut sentinel = kept.take().map_or_else(|| Sentinel::build(sentinels.collect::<RedisResult<_>>()?), Ok)?;
        let found = sentinel.async_master_for(service, Some(&primary)).await;
        *kept = Some(sentinel);
        found
    }

    async fn join_cluster(&self) -> RedisResult<ClusterConnection> {
        let nodes: RedisResult<Vec<_>> = self.address.nodes.iter().map(|node| self.address.of_node(node)).collect();
        // Enough to follow a slot that has moved. Waiting out a failover is the store's own job.
        let client = ClusterClient::builder(nodes?).retries(3).min_retry_wait(10).max_retry_wait(50);
        let cluster = client.response_timeout(LONG_PATIENCE).build()?.get_async_connection().await?;
        Ok(self.cluster.lock().insert(cluster).clone())
    }

    async fn primaries(&self) -> Option<Vec<String>> {
        let mut cluster = self.cluster.lock().clone()?;
        let mut slots = redis::cmd("CLUSTER");
        let ranges: Vec<Vec<Value>> = within(LONG_PATIENCE, slots.arg("SLOTS").query_async(&mut cluster)).await.ok()?;
        let primary = |range: Vec<Value>| {
            let [host, port, ..] = range.get(2)?.as_sequence()? else { return None };
            let (host, port): (String, u16) =
                (redis::from_redis_value_ref(host).ok()?, redis::from_redis_value_ref(port).ok()?);
            (!host.is_empty())
                .then(|| if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
        };
        Some(ranges.into_iter().filter_map(primary).collect())
    }
}

async fn connect_to(client: Client) -> RedisResult<(MultiplexedConnection, Arc<str>)> {
    let config = AsyncConnectionConfig::new().set_connection_timeout(Some(LONG_PATIENCE)).set_response_timeout(None);
    Ok((client.get_multiplexed_async_connection_with_config(&config).await?, address_of(&client).into()))
}

fn address_of(client: &Client) -> String {
    client.get_connection_info().addr().to_string()
}

/// `HELLO` needs no right of its own, as `INFO` would. A server or a proxy that does not know it is no cluster.
async fn is_in_cluster(node: &mut MultiplexedConnection) -> RedisResult<bool> {
    match within(LONG_PATIENCE, redis::cmd("HELLO").query_async::<HashMap<String, Value>>(node)).await {
        Ok(facts) => Ok(facts.get("mode") == Some(&Value::BulkString(b"cluster".into()))),
        Err(error) if error.is_io_error() => Err(error),
        Err(_) => Ok(false),
    }
}

async fn within<T>(patience: Duration, reply: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    tokio::time::timeout(patience, reply).await.map_err(io::Error::from)?
}

impl Connection {
    pub fn layout(&self) -> Layout {
        match self.route {
            Route::Node(..) => Layout::Single,
            Route::Cluster(_) => Layout::Sharded,
        }
    }

    pub fn patient(&self) -> Self {
        Self { route: self.route.clone(), patience: LONG_PATIENCE }
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        let reply = match &mut self.route {
            Route::Node(node, _) => node.req_packed_command(command),
            Route::Cluster(cluster) => cluster.req_packed_command(command),
        };
        Box::pin(within(self.patience, reply))
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        let replies = match &mut self.route {
            Route::Node(node, _) => node.req_packed_commands(pipeline, offset, count),
            Route::Cluster(cluster) => cluster.req_packed_commands(pipeline, offset, count),
        };
        Box::pin(within(self.patience, replies))
    }

    fn get_db(&self) -> i64 {
        match &self.route {
            Route::Node(node, _) => node.get_db(),
            Route::Cluster(cluster) => cluster.get_db(),
        }
    }
}
