//! Which user a file or a socket on this machine belongs to.

use std::fs::Metadata;
use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::MetadataExt;

use nix::unistd::{Gid, Group, Uid, User};
use socket2::{Domain, Socket, Type};

use crate::system::Owner;

/// Whether any user but this one and root can change a file or a folder.
pub fn others_can_write(metadata: &Metadata) -> bool {
    let is_anothers = !matches!(owner_by_id(metadata.uid()), Owner::This | Owner::Root);
    is_anothers || metadata.mode() & 0o002 != 0 || (metadata.mode() & 0o020 != 0 && !is_private_group(metadata.gid()))
}

/// Many systems give each user a group of their own, and let it write whatever they make.
fn is_private_group(id: u32) -> bool {
    let (user, group) = (User::from_uid(Uid::effective()), Group::from_gid(Gid::from_raw(id)));
    match (user.ok().flatten(), group.ok().flatten()) {
        (Some(user), Some(group)) => group.name == user.name && group.mem.iter().all(|member| *member == user.name),
        _ => id == Uid::effective().as_raw(),
    }
}

fn owner_by_id(id: u32) -> Owner {
    match id {
        _ if id == Uid::effective().as_raw() => Owner::This,
        0 => Owner::Root,
        _ => Owner::Another,
    }
}

/// Whose TCP socket has the address `local`, and is connected to `remote` or, without one, listens.
pub fn socket_owner(local: SocketAddr, remote: Option<SocketAddr>) -> Owner {
    if cfg!(target_os = "linux") { ask_linux(local, remote).unwrap_or(Owner::Unknown) } else { Owner::Unknown }
}

/// One exact look-up by `sock_diag(7)`. Reading `/proc/net/tcp` would cost each hook the whole table.
fn ask_linux(local: SocketAddr, remote: Option<SocketAddr>) -> io::Result<Owner> {
    const NETLINK: i32 = 16;
    const SOCK_DIAG: i32 = 4;
    const BY_FAMILY: u16 = 20;
    const REQUEST: u16 = 1;
    const TCP: u8 = 6;
    const LISTENING: u8 = 10;
    const NO_SUCH_SOCKET: i32 = -2;
    let address = |socket: Option<SocketAddr>| match socket.map(|socket| socket.ip()) {
        Some(IpAddr::V4(ip)) => [&ip.octets()[..], &[0; 12]].concat(),
        Some(IpAddr::V6(ip)) => ip.octets().into(),
        None => vec![0; 16],
    };
    let family = i32::from(Domain::for_address(local)) as u8;
    // An `nlmsghdr`, and an `inet_diag_req_v2` for any state, any interface and no cookie.
    let request = [
        &72u32.to_ne_bytes()[..],
        &BY_FAMILY.to_ne_bytes(),
        &REQUEST.to_ne_bytes(),
        &[0; 8],
        &[family, TCP, 0, 0],
        &[0xFF; 4],
        &local.port().to_be_bytes(),
        &remote.map_or(0, |remote| remote.port()).to_be_bytes(),
        &address(Some(local)),
        &address(remote),
        &[0; 4],
        &[0xFF; 8],
    ];
    let (mut kernel, mut reply) = (Socket::new(NETLINK.into(), Type::DGRAM, Some(SOCK_DIAG.into()))?, [0; 512]);
    kernel.send(&request.concat())?;
    let length = kernel.read(&mut reply)?;
    let word = |at: usize| u32::from_ne_bytes([reply[at], reply[at + 1], reply[at + 2], reply[at + 3]]);
    if reply[4..6] != BY_FAMILY.to_ne_bytes() || length < 88 {
        return Ok(if word(16) as i32 == NO_SUCH_SOCKET { Owner::Nobody } else { Owner::Unknown });
    }
    // In an `inet_diag_msg`. A socket that has been closed has no inode, and no longer tells its user.
    let (state, user, inode) = (reply[17], word(80), word(84));
    Ok(if inode == 0 || (state == LISTENING) != remote.is_none() { Owner::Nobody } else { owner_by_id(user) })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_socket_is_its_users_until_it_is_closed() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        let client = stream.local_addr().unwrap();
        assert_eq!([socket_owner(server, None), socket_owner(client, Some(server))], [Owner::This; 2]);
        assert_eq!(socket_owner(client, None), Owner::Nobody);
    }
}
