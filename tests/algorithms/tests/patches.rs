//! Patch scatter-reduce by every method, compared with a sequential reference.

use gpu_algorithm_tests::{
    Compose, GuardedBuffer, Sample, assert_slices_eq, create_rng, generate_random,
    select_by_device, upload_counted,
};
use gpu_algorithms::*;
use gpu_runtime::CpuOptions;
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};
use rand::prelude::*;

const METHODS: [Method; 3] = [Method::Binned, Method::Atomic, Method::Locked];
/// The minimum placement capacity for which the default method always sorts the patches.
const MIN_SORTED_PATCHES: usize = 16_385;

#[derive(Clone, Copy, Debug)]
struct Case {
    patch: Size,
    patches: usize,
    target: Size,
    targets: usize,
}

fn create_case(
    patch: (usize, usize),
    patches: usize,
    target: (usize, usize),
    targets: usize,
) -> Case {
    Case {
        patch: Size::new(patch.0, patch.1),
        patches,
        target: Size::new(target.0, target.1),
        targets,
    }
}

impl Case {
    fn generate_placements(self, rng: &mut StdRng) -> Vec<Placement> {
        let mut random_up_to = |max: usize| rng.random_range(0..=max) as u32;
        let generate_placement = |_| Placement {
            target: random_up_to(self.targets - 1),
            x: random_up_to(self.target.width - self.patch.width),
            y: random_up_to(self.target.height - self.patch.height),
        };
        (0..self.patches).map(generate_placement).collect()
    }

    fn apply<T: Copy>(
        self,
        placements: &[Placement],
        values: &[T],
        targets: &mut [T],
        op: impl Fn(T, T) -> T,
    ) {
        for (i, &value) in values.iter().enumerate() {
            let (placement, cell) = (placements[i / self.patch.area()], i % self.patch.area());
            let (x, y) = (
                placement.x as usize + cell % self.patch.width,
                placement.y as usize + cell / self.patch.width,
            );
            let target = &mut targets
                [placement.target as usize * self.target.area() + y * self.target.width + x];
            *target = op(*target, value);
        }
    }

    fn check<T: Sample>(self, device: &Device, method: Method, op: impl Operator<T>) {
        self.check_placements(device, method, op, self.generate_placements(&mut create_rng()));
    }

    fn check_placements<T: Sample>(
        self,
        device: &Device,
        method: Method,
        op: impl Operator<T>,
        placements: Vec<Placement>,
    ) {
        let rng = &mut create_rng();
        let values = generate_random(rng, self.patches * self.patch.area());
        let mut expected = generate_random(rng, self.targets * self.target.area());
        let (input, mut targets) =
            (GuardedBuffer::new(device, rng, &values), GuardedBuffer::new(device, rng, &expected));
        let placement_input = device.upload(&placements).unwrap();
        Patches::new(&input, self.patch, &placement_input)
            .unwrap()
            .scatter_with(method, &mut targets, self.target, op)
            .unwrap();
        self.apply(&placements, &values, &mut expected, |a, b| op.apply(a, b));
        targets.assert_contents(&expected, (self, method));

        if method == Method::Binned && self.patches < MIN_SORTED_PATCHES {
            let padded_placements =
                [placements.clone(), vec![Placement::default(); MIN_SORTED_PATCHES - self.patches]];
            let placement_input = upload_counted(device, &padded_placements.concat(), self.patches);
            let mut padded = device.unwritten(MIN_SORTED_PATCHES * self.patch.area()).unwrap();
            padded.slice_mut(..values.len()).unwrap().copy_from(&input).unwrap();
            let patches = Patches::new(&padded, self.patch, &placement_input).unwrap();
            patches.scatter(&mut targets, self.target, op).unwrap();
            self.apply(&placements, &values, &mut expected, |a, b| op.apply(a, b));
            targets.assert_contents(&expected, (self, "sorted"));
        }
    }
}

fn list_cases(device: &Device) -> Vec<Case> {
    vec![
        create_case(
            (32, 40),
            select_by_device(device, 12, 3000),
            (200, 300),
            select_by_device(device, 2, 40),
        ),
        create_case((31, 41), 9, (77, 50), 3),
        create_case((1, 1), 500, (1, 1), 300),
        create_case((3, 5), 1100, (40, 21), 7),
        // More placements than a block loads in one round, and more on one band than its list
        // holds.
        create_case((2, 3), 4200, (70, 150), 2),
        // Several columns of bands, and patches of several strips.
        create_case((130, 5), 50, (300, 40), 3),
        // More on one tile than a warp has lanes.
        create_case((3, 2), 400, (9, 5), 1),
        create_case((3, 2), 0, (5, 5), 2),
        create_case((0, 2), 4, (5, 5), 2),
        create_case((70, 9), 5, (70, 9), 2),
        // Several columns of tiles, and patches wider than one tile.
        create_case((300, 3), select_by_device(device, 10, 2000), (700, 11), 1),
        // Several regions in both dimensions.
        create_case((5, 6), select_by_device(device, 300, 100_000), (1500, 150), 1),
    ]
}

#[test]
fn every_method_matches_a_loop() {
    let device = open_device();
    for method in METHODS {
        list_cases(&device).into_iter().for_each(|case| case.check::<i32>(&device, method, Sum));
        let long = create_case((1031, 2), 3, (1040, 3), 1);
        long.check::<u8>(&device, method, Sum);
        long.check::<i16>(&device, method, Sum);
        let small = create_case((9, 5), 40, (20, 13), 3);
        small.check::<u8>(&device, method, Product);
        small.check::<f32>(&device, method, Min);
        small.check::<f64>(&device, method, Max);
        small.check(&device, method, device_fn!(|a: u16, b: u16| a ^ b).commutative());
    }
}

#[test]
fn an_undeclared_operator_applies_in_input_order() {
    let device = open_device();
    for case in list_cases(&device).into_iter().chain([create_case((4, 4), 2000, (6, 9), 1)]) {
        case.check(
            &device,
            Method::Binned,
            device_fn!(|cell: f32, value: f32| 0.75 * cell - value),
        );
    }
}

#[test]
fn unsorted_patches_take_no_scratch_and_keep_their_order_for_any_distribution() {
    let device = open_device();
    let (case, op) =
        (create_case((9, 4), 1500, (50, 60), 6), device_fn!(|a: u32, b: u32| a.rotate_left(1) ^ b));
    let values = device.zeroed(case.patches * case.patch.area()).unwrap();
    let (placement_input, targets) =
        (device.zeroed(case.patches).unwrap(), device.zeroed(18_000).unwrap());
    let patches = Patches::new(&values, case.patch, &placement_input).unwrap();
    assert_eq!(patches.scratch_bytes(targets, case.target, op).unwrap(), 0);

    let clusterings: [fn(Placement) -> Placement; 4] = [
        |placement| Placement { target: 3, ..placement },
        |placement| Placement {
            target: placement.target / 5 * 5,
            y: placement.y / 28 * 28,
            ..placement
        },
        |_| Placement::default(),
        |_| Placement { target: 5, x: 41, y: 56 },
    ];
    for cluster in clusterings {
        let placements: Vec<_> =
            case.generate_placements(&mut create_rng()).into_iter().map(cluster).collect();
        case.check_placements(&device, Method::Binned, op, placements.clone());
        case.check_placements(&device, Method::Binned, Compose, placements);
    }
}

#[test]
fn large_elements_apply_in_input_order() {
    let device = open_device();
    let mix_words = device_fn!(|a: [u64; 9], b: [u64; 9]| -> [u64; 9] {
        std::array::from_fn(|i| a[i].rotate_left(1) ^ b[i])
    });
    for case in [create_case((9, 5), 40, (40, 13), 3), create_case((2, 2), 1100, (70, 90), 2)] {
        case.check(&device, Method::Binned, mix_words);
        case.check(&device, Method::Binned, Compose);
    }
}

#[test]
fn an_associative_operator_keeps_its_order_on_hot_targets() {
    let device = open_device();
    for case in [
        create_case((4, 4), 2000, (6, 9), 1),
        create_case((7, 3), 3000, (9, 10), 4),
        create_case((30, 40), select_by_device(&device, 5, 20_000), (100, 700), 1),
    ] {
        case.check(&device, Method::Binned, Compose);
    }
}

#[test]
fn a_float_sum_is_accurate_and_bitwise_reproducible() {
    let (device, rng) = (open_device(), &mut create_rng());
    let case = create_case((8, 8), select_by_device(&device, 1500, 200_000), (12, 20), 2);
    let (placements, values) =
        (case.generate_placements(rng), generate_random::<f32>(rng, case.patches * 64));
    let (placement_input, input) =
        (device.upload(&placements).unwrap(), device.upload(&values).unwrap());
    let [first, second] = [(); 2].map(|()| {
        let mut targets = device.zeroed(480).unwrap();
        Patches::new(&input, case.patch, &placement_input)
            .unwrap()
            .scatter(&mut targets, case.target, Sum)
            .unwrap();
        targets.to_vec().unwrap()
    });
    assert_slices_eq(&first, &second, "a second run");
    let mut exact = vec![0.0; 480];
    case.apply(
        &placements,
        &values.into_iter().map(f64::from).collect::<Vec<_>>(),
        &mut exact,
        |a, b| a + b,
    );
    assert!(
        first
            .into_iter()
            .zip(exact)
            .all(|(sum, exact)| (f64::from(sum) - exact).abs() <= 1e-5 * exact)
    );
}

#[test]
fn min_ignores_nan_by_every_method() {
    let device = open_device();
    let (values, placement_input) =
        (device.upload(&[f32::NAN, 2.0, f32::NAN]).unwrap(), device.zeroed(1).unwrap());
    for method in METHODS {
        let mut targets = device.upload(&[1.0, f32::NAN, f32::NAN]).unwrap();
        Patches::new(&values, Size::new(3, 1), &placement_input)
            .unwrap()
            .scatter_with(method, &mut targets, Size::new(3, 1), Min)
            .unwrap();
        assert_eq!(format!("{:?}", targets.to_vec().unwrap()), "[1.0, 2.0, NaN]");
    }
}

#[test]
fn an_invalid_placement_is_reported_and_changes_nothing() {
    let device = open_device();
    let valid = Placement::default();
    let cases = [
        (Placement { target: 2, ..valid }, " names target 2, and there are 2 targets"),
        (Placement { x: 39, ..valid }, ", of 2x2 at (39, 0), lies outside its target of 40x50"),
        (
            Placement { y: u32::MAX, ..valid },
            ", of 2x2 at (0, 4294967295), lies outside its target of 40x50",
        ),
    ];
    for (method, (invalid, message_suffix)) in
        METHODS.into_iter().flat_map(|method| cases.map(|case| (method, case)))
    {
        // The default method uses a different strategy for each count.
        for (count, first) in
            [(4, 2), (200, 133), (1200, 1150), (4200, 4150), (MIN_SORTED_PATCHES, 2)]
        {
            let placements = [vec![valid; first], vec![invalid; count - first]].concat();
            let (values, mut targets) =
                (device.upload(&vec![1; 4 * count]).unwrap(), device.upload(&[7; 4000]).unwrap());
            Patches::new(&values, Size::new(2, 2), &device.upload(&placements).unwrap())
                .unwrap()
                .scatter_with(method, &mut targets, Size::new(40, 50), Sum)
                .unwrap();
            assert_eq!(
                expect_fault(targets.to_vec()).message,
                format!("patch {first}{message_suffix}")
            );
            assert_eq!(targets.to_vec().unwrap(), [7; 4000]);
        }
    }
}

#[test]
fn invalid_arguments_are_immediate_errors() {
    let device = open_device();
    let (values, placement_input, size) =
        (device.zeroed::<i32>(8).unwrap(), device.zeroed(2).unwrap(), Size::new(2, 2));
    let error = Patches::new(&values, Size::new(3, 2), &placement_input).err().unwrap();
    assert_eq!(error.to_string(), "the patches' values should have 12 elements, not 8");
    let patches = Patches::new(&values, size, &placement_input).unwrap();
    let error = patches.scatter(device.zeroed(7).unwrap(), size, Sum).unwrap_err();
    assert_eq!(error.to_string(), "the 7 elements of the targets are not whole targets of 4");
    let error = patches
        .scatter_with(
            Method::Locked,
            device.zeroed(4).unwrap(),
            size,
            device_fn!(|a: i32, b: i32| a - b),
        )
        .unwrap_err();
    assert!(error.to_string().contains("needs an operator that commutes"));
}

#[test]
fn too_few_values_on_the_device_are_rejected() {
    let (device, one) = (open_device(), Size::new(1, 1));
    let (values, placement_input) =
        (upload_counted(&device, &[1, 2, 4], 2), device.zeroed(3).unwrap());
    for method in METHODS {
        let patches = Patches::new(&values, one, &placement_input).unwrap();
        patches.scatter_with(method, device.zeroed(1).unwrap(), one, Sum).unwrap();
        let message = expect_fault(device.sync()).message;
        assert_eq!(message, "the patches' values should have 3 elements, not 2");
    }
}

#[test]
fn the_count_of_the_targets_is_checked() {
    let (device, one) = (open_device(), Size::new(1, 1));
    let values = device.upload(&[5]).unwrap();
    for method in METHODS {
        let scatter = |target, size| {
            let mut targets = upload_counted(&device, &[1, 2], 1);
            let placements = device.upload(&[Placement { target, x: 0, y: 0 }])?;
            Patches::new(&values, one, &placements)?.scatter_with(
                method,
                &mut targets,
                size,
                Sum,
            )?;
            targets.to_vec()
        };
        assert_eq!(scatter(0, one).unwrap(), [6]);
        let message = expect_fault(scatter(1, one)).message;
        assert_eq!(message, "patch 0 names target 1, and there are 1 targets");
        let message = expect_fault(scatter(0, Size::new(2, 1))).message;
        assert_eq!(message, "the 1 elements of the targets are not whole targets of 2");
    }
}

#[test]
fn the_count_of_the_placements_bounds_the_patches() {
    let device = open_device();
    let one = Size::new(1, 1);
    let placement_input =
        upload_counted(&device, &[0, 0, 9].map(|target| Placement { target, x: 0, y: 0 }), 2);
    let values = device.upload(&[1, 2, 4]).unwrap();
    for method in METHODS {
        let mut targets = device.zeroed(1).unwrap();
        Patches::new(&values, one, &placement_input)
            .unwrap()
            .scatter_with(method, &mut targets, one, Sum)
            .unwrap();
        assert_eq!(targets.to_vec().unwrap(), [3]);
    }
}

#[test]
fn large_elements_fit_the_shared_memory_of_sm_75() {
    let turing = Device::cpu_with(CpuOptions::default().gpu_model("sm_75").unwrap());
    let words = device_fn!(|a: [u32; 32], b: [u32; 32]| -> [u32; 32] {
        std::array::from_fn(|i| a[i].rotate_left(1) ^ b[i])
    });
    create_case((1, 1), 17_000, (100, 2), 1).check(&turing, Method::Binned, words);

    // Rows of an element with an odd size align only every 16 elements, which sm_75 cannot pad.
    let bytes = device_fn!(|a: [u8; 127], b: [u8; 127]| -> [u8; 127] {
        std::array::from_fn(|i| a[i].rotate_left(1) ^ b[i])
    });
    create_case((2, 2), MIN_SORTED_PATCHES, (23, 3), 1).check(&turing, Method::Binned, bytes);
}
