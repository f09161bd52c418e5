mod examples;
mod listeners;
mod order;
mod random;
mod stdio;
mod tasks;
mod transcript;

use phaseloop::node::net::{self, Server, Socket};
use phaseloop::node::{Result, Runtime};

use crate::support::streams::ANY_PORT;
use crate::support::watchdog;

/// Runs `body` to its end, and then the loop, which must run dry.
#[track_caller]
fn run_async(body: impl Future<Output = Result> + 'static) {
    let _watchdog = watchdog();
    let exit = Runtime::new().run_async_module(body);
    assert_eq!((exit.code, exit.error.map(|error| error.to_string())), (0, None));
}

/// Both ends of a connection, for tasks.
async fn connected_pair() -> Result<(Socket, Socket)> {
    let server = Server::new();
    server.listen(ANY_PORT).await?;
    let client = net::connect(server.address().unwrap()).connected().await?;
    let accepted = server.accept().await.unwrap();
    server.close();
    Ok((client, accepted))
}
