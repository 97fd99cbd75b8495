//! A real Redis for one test.

use std::process::Command;

use super::{Home, Process, eventually, free_address, project};

pub struct Redis {
    pub home: Home,
    pub address: String,
    pub process: Option<Process>,
}

impl Redis {
    pub fn new() -> Self {
        let mut redis = Self { home: Home::new(), address: free_address(), process: None };
        redis.start(&[]);
        redis
    }

    pub fn port(&self) -> String {
        self.address.rsplit(':').next().unwrap().into()
    }

    /// Returns once it has loaded its data: it listens before that, and answers every command with an error.
    pub fn start(&mut self, more: &[&str]) {
        const SETTINGS: &str = "--bind 127.0.0.1 --requirepass hunter2 --appendonly yes --appendfsync no";
        let log = std::fs::File::create(self.home.path("redis.log")).unwrap();
        let mut command = Command::new(std::env::var("REDIS_SERVER").unwrap_or("redis-server".into()));
        command.args(SETTINGS.split(' ')).args(["--save", "", "--port", &self.port()]).args(more);
        command.current_dir(self.home.path("")).stdout(log);
        let process = self.process.insert(Process(command.spawn().expect("redis-server is installed")));
        eventually("Redis", || {
            let (exit, log) = (process.0.try_wait().unwrap(), self.home.read("redis.log"));
            assert!(exit.is_none(), "Redis has ended: {log}");
            log.contains("Ready to accept connections").then_some(())
        });
    }

    pub fn ask<T: redis::FromRedisValue>(&self, command: &[&str]) -> T {
        let mut connection = redis::Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::cmd(command[0]).arg(&command[1..]).query(&mut connection).unwrap()
    }

    /// One that starts from a snapshot in `tests/stores`.
    pub fn from_snapshot(name: &str) -> Self {
        let mut redis = Self { home: Home::new(), address: free_address(), process: None };
        redis.home.write("dump.rdb", std::fs::read(project("tests/stores").join(name)).unwrap());
        redis.start(&["--appendonly", "no"]);
        redis
    }

    pub fn url(&self) -> String {
        format!("redis://:hunter2@{}", self.address)
    }
}
