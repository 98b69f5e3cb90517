//! The CPU device with the limits of a GPU model.

use gpu_runtime::prelude::*;
use gpu_runtime::{CpuOptions, Error};

#[test]
fn a_launch_is_limited_to_the_shared_memory_of_the_model() {
    #[kernel]
    fn get_shared_len(len: &mut Cells<usize>) {
        len[0] = shared![u8; 1024].len() + dynamic_shared::<u8>().len();
    }
    for (model, max_kib) in [("sm_75", 64), ("sm_80", 163), ("sm_86", 99), ("sm_120", 99)] {
        let device = Device::cpu_with(CpuOptions::default().gpu_model(model).unwrap());
        let max_bytes = max_kib << 10;
        assert_eq!(device.info().max_shared_bytes, max_bytes);
        let launch = |total_bytes: usize| {
            let mut len = device.zeroed(1)?;
            let grid = Grid::new(1, 1).shared_bytes(total_bytes - 1024);
            get_shared_len::launch(&device, grid, &mut len)?;
            len.to_vec()
        };
        assert_eq!(launch(max_bytes).unwrap(), [max_bytes]);
        assert!(matches!(launch(max_bytes + 1), Err(Error::BadGrid { .. })), "{model}");
    }
    assert_eq!(Device::cpu().info().max_shared_bytes, 227 << 10);
}

#[test]
fn an_unknown_model_is_an_error_that_lists_the_valid_names() {
    let message = CpuOptions::default().gpu_model("sm_70").unwrap_err().to_string();
    assert!(message.starts_with("unknown GPU model `sm_70`; expected one of sm_75, sm_80, "));
}
