//! The baseline for reads: an axum server that sends each body back, in a process of its own.

use std::{
    env,
    net::Ipv4Addr,
    process::{Command, Stdio},
};

use axum::{Router, body::Bytes, routing::post};
use serde_json::json;
use tokio::{net::TcpListener, runtime};

use crate::{Result, processes::Running};

/// Returns the process and its URL.
pub fn start() -> Result<(Running, String)> {
    let mut command = Command::new(env::current_exe()?);
    let mut process = Running(command.arg("--echo").stdout(Stdio::piped()).spawn()?);
    let url = process.announced_url()?;
    Ok((process, url))
}

pub fn serve() -> Result {
    runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        println!("{}", json!({ "url": format!("http://{}", listener.local_addr()?) }));
        let routes = Router::new().route("/invoke", post(async |body: Bytes| body));
        Ok(axum::serve(listener, routes).await?)
    })
}
