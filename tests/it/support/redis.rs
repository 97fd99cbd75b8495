//! A real Redis for one test.

use std::net::TcpStream;
use std::process::{Command, Stdio};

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

    pub fn start(&mut self, more: &[&str]) {
        let program = std::env::var("REDIS_SERVER").unwrap_or("redis-server".into());
        let mut command = Command::new(program);
        command.args([
            "--bind",
            "127.0.0.1",
            "--port",
            &self.port(),
            "--requirepass",
            "hunter2",
            "--save",
            "",
            "--appendonly",
            "yes",
            "--appendfsync",
            "no",
        ]);
        self.process = Some(Process(
            command
                .args(more)
                .current_dir(self.home.path(""))
                .stdout(Stdio::null())
                .spawn()
                .expect("redis-server is installed"),
        ));
        eventually("Redis", || TcpStream::connect(&self.address).ok());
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
