use kerngrad_runtime::{Device, Error};

use crate::{assert_fails, on_every_device};

#[test]
fn transfers_clears_and_copies_keep_their_order() {
    on_every_device(|device| {
        let source = device.upload(&[1, 2, 3, 4, 5, 6, 7]).unwrap();
        let target = device.allocate(5).unwrap();
        target.copy_from(&source).unwrap();
        source.clear().unwrap();
        assert_eq!(source.to_vec().unwrap(), [0; 7]);
        drop(source);
        let mut middle = [0; 2];
        target.read(2, &mut middle).unwrap();
        assert_eq!(middle, [3, 4]);
    });
}

#[test]
fn buffers_may_be_empty() {
    on_every_device(|device| {
        let empty = device.zeros(0).unwrap();
        empty.copy_from(&device.upload(&[]).unwrap()).unwrap();
        assert_eq!(empty.to_vec().unwrap(), [0_u8; 0]);
    });
}

#[test]
fn sizes_and_owners_are_checked() {
    on_every_device(|device| {
        let buffer = device.zeros(8).unwrap();
        assert_fails(buffer.write(&[0; 9]), "9 bytes cannot fill a buffer of 8");
        assert_fails(buffer.read(5, &mut [0; 4]), "up to byte 9 of 8");
        assert_fails(buffer.copy_from(&device.zeros(4).unwrap()), "4 bytes cannot fill");
        let other = Device::open(Some(&device.info().selector())).unwrap();
        assert_fails(buffer.copy_from(&other.zeros(8).unwrap()), "another device");
        assert!(matches!(device.allocate(u64::MAX), Err(Error::OutOfMemory(_))));
    });
}
