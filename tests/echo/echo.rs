//! An axum server that sends each body back. It is a crate of its own so that it is optimised for
//! speed, as the gateway is, and not for size.

use std::{io, net::Ipv4Addr};

use axum::{Router, body::Bytes, routing::post};
use tokio::{net::TcpListener, runtime};

/// Prints its URL as `plexus serve --json` does.
pub fn serve() -> io::Result<()> {
    runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        println!(r#"{{"url":"http://{}"}}"#, listener.local_addr()?);
        axum::serve(listener, Router::new().route("/invoke", post(async |body: Bytes| body))).await
    })
}
