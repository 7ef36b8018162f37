//! Runs one work-item of a kernel, as the oracle for what a pass must preserve.

mod arithmetic;

use std::collections::HashMap;

use kerngrad_ir::*;

use self::arithmetic::lane;

/// Every buffer has this many bytes, and a kernel's pointers start in the middle of them.
const BUFFER_BYTES: usize = 4096;
const GARBAGE: u64 = 0x5555_5555_5555_5555;

/// Why a run has no meaning.
#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    Overflow,
    OutOfBounds,
    Endless,
}

type Lanes = Vec<u64>;

/// The final contents of the kernel's buffers, given its by-value integers and the most steps to take.
pub fn run(
    module: &Module,
    kernel: &Function,
    integers: &[i64],
    fuel: u32,
) -> Result<Vec<Vec<u8>>, Fault> {
    let mut machine = Machine { module, memory: vec![Vec::new()], fuel };
    let mut integers = integers.iter();
    let mut args = Vec::new();
    for (param, &value) in kernel.params.iter().zip(kernel.param_values()) {
        args.push(vec![match &param.kind {
            ParamKind::Buffer { element, .. } | ParamKind::Struct(element) => {
                machine.allocate(contents(element, machine.memory.len())) + BUFFER_BYTES as u64 / 2
            }
            ParamKind::Value { .. } => {
                Constant::int(kernel.ty(value), *integers.next().unwrap()).bits
            }
        }]);
    }
    let buffers = machine.memory.len();
    machine.call(kernel, args)?;
    machine.memory.truncate(buffers);
    Ok(machine.memory)
}

fn contents(element: &Layout, seed: usize) -> Vec<u8> {
    let first = element.leaves()[0].ty;
    let number = |i: usize| {
        let small = (i * 7 + seed * 3) % 11;
        let constant = if first.is_float() {
            Constant::float(first, small as f64 * 0.3 - 1.4)
        } else {
            Constant::int(first, small as i64)
        };
        constant.bits.to_le_bytes().into_iter().take(first.bytes() as usize)
    };
    let mut bytes = (0..11).flat_map(number).collect::<Vec<u8>>().repeat(BUFFER_BYTES / 11 + 1);
    bytes.truncate(BUFFER_BYTES);
    bytes
}

/// A pointer is the number of an allocation in its high half, and an offset in its low half.
struct Machine<'m> {
    module: &'m Module,
    memory: Vec<Vec<u8>>,
    fuel: u32,
}

struct Frame<'f> {
    f: &'f Function,
    values: HashMap<Value, Lanes>,
}

impl Frame<'_> {
    fn get(&self, values: &[Value]) -> Vec<Lanes> {
        let get = |&value: &Value| {
            let ty = self.f.ty(value);
            match self.f[value].def {
                Def::Constant(constant) => vec![constant.bits; ty.lanes().into()],
                Def::Undefined => vec![Constant::int(ty, GARBAGE as i64).bits; ty.lanes().into()],
                _ => self.values[&value].clone(),
            }
        };
        values.iter().map(get).collect()
    }
}

impl Machine<'_> {
    fn allocate(&mut self, bytes: Vec<u8>) -> u64 {
        self.memory.push(bytes);
        (self.memory.len() as u64 - 1) << 32
    }

    fn bytes(&mut self, pointer: u64, count: u64) -> Result<&mut [u8], Fault> {
        let start = pointer as u32 as usize;
        let allocation = self.memory.get_mut((pointer >> 32) as usize);
        allocation
            .and_then(|bytes| bytes.get_mut(start..start.checked_add(count as usize)?))
            .ok_or(Fault::OutOfBounds)
    }

    fn load(&mut self, pointer: u64, ty: Type) -> Result<Lanes, Fault> {
        Ok(from_bytes(self.bytes(pointer, ty.bytes())?, ty))
    }

    fn store(&mut self, pointer: u64, value: &[u64], ty: Type) -> Result<(), Fault> {
        self.bytes(pointer, ty.bytes())?.copy_from_slice(&to_bytes(value, ty));
        Ok(())
    }

    fn call(&mut self, f: &Function, mut args: Vec<Lanes>) -> Result<Vec<Lanes>, Fault> {
        let mut frame = Frame { f, values: HashMap::new() };
        for value in f.variables() {
            let Variable { layout, initial, .. } = f.as_variable(value).unwrap();
            let bytes = initial.clone().unwrap_or(vec![GARBAGE as u8; layout.size() as usize]);
            frame.values.insert(value, vec![self.allocate(bytes)]);
        }
        for (param, arg) in f.params.iter().zip(&mut args) {
            if let ParamKind::Struct(layout) = &param.kind {
                let copy = self.bytes(arg[0], layout.size())?.to_vec();
                arg[0] = self.allocate(copy);
            }
        }
        self.region(&mut frame, f.body, args)
    }

    fn region(
        &mut self,
        frame: &mut Frame,
        region: Region,
        args: Vec<Lanes>,
    ) -> Result<Vec<Lanes>, Fault> {
        let f = frame.f;
        self.fuel =
            self.fuel.checked_sub(1 + f[region].insts.len() as u32).ok_or(Fault::Endless)?;
        frame.values.extend(f[region].params.iter().copied().zip(args));
        for &inst in &f[region].insts {
            let args = frame.get(&f[inst].args);
            let results = match &f[inst].op {
                op if op.has_regions() => self.control(frame, &f[inst], args)?,
                Op::Call(name) => self.call(self.module.function(name).unwrap(), args)?,
                op if op.is_pure() => vec![pure(f, &f[inst], &args)?],
                _ => self.effect(f, &f[inst], &args)?.into_iter().collect(),
            };
            frame.values.extend(f[inst].results.iter().copied().zip(results));
        }
        Ok(frame.get(&f[region].yields))
    }

    fn control(
        &mut self,
        frame: &mut Frame,
        data: &InstData,
        mut args: Vec<Lanes>,
    ) -> Result<Vec<Lanes>, Fault> {
        match data.op {
            Op::If => self.region(frame, data.regions[usize::from(args[0][0] == 0)], Vec::new()),
            Op::For(counting) => {
                let ty = frame.f.ty(data.args[0]);
                let [start, end, step] =
                    [0, 1, 2].map(|i| arithmetic::whole(args[i][0], ty, !counting.unsigned));
                assert!(step > 0, "the step of a `For` is positive");
                let trips = ((end - start).max(0) + step - 1) / step;
                (0..trips).try_fold(args.split_off(3), |carried, trip| {
                    let nth = if counting.descending { trips - 1 - trip } else { trip };
                    let index = vec![Constant::int(ty, (start + nth * step) as i64).bits];
                    self.region(frame, data.regions[0], [vec![index], carried].concat())
                })
            }
            _ => loop {
                args = self.region(frame, data.regions[0], args)?;
                if args.remove(0) == [0] {
                    return Ok(args);
                }
            },
        }
    }

    fn effect(
        &mut self,
        f: &Function,
        data: &InstData,
        args: &[Lanes],
    ) -> Result<Option<Lanes>, Fault> {
        match data.op {
            Op::Load(_) => return self.load(args[0][0], f.ty(data.results[0])).map(Some),
            Op::Store(_) => self.store(args[0][0], &args[1], f.ty(data.args[1]))?,
            Op::CopyBytes(_) => {
                let bytes = self.bytes(args[1][0], args[2][0])?.to_vec();
                self.bytes(args[0][0], args[2][0])?.copy_from_slice(&bytes);
            }
            Op::FillBytes(_) => self.bytes(args[0][0], args[2][0])?.fill(args[1][0] as u8),
            Op::Atomic(op, _) => {
                let ty = f.ty(data.results[0]);
                let old = self.load(args[0][0], ty)?;
                self.store(
                    args[0][0],
                    &[arithmetic::atomic(op, old[0], &args[1..].concat(), ty)],
                    ty,
                )?;
                return Ok(Some(old));
            }
            Op::Forget | Op::Barrier(..) | Op::Fence(..) => {}
            ref op => panic!("the interpreter has no {op:?}"),
        }
        Ok(None)
    }
}

fn pure(f: &Function, data: &InstData, args: &[Lanes]) -> Result<Lanes, Fault> {
    let ty = f.ty(data.results[0]);
    let operand_type = data.args.last().map_or(ty, |&arg| f.ty(arg));
    match data.op {
        Op::Construct => Ok(args.concat()),
        Op::Extract(at) => Ok(vec![args[0][usize::from(at)]]),
        Op::Bitcast => Ok(from_bytes(&to_bytes(&args[0], operand_type), ty)),
        _ => (0..usize::from(ty.lanes()))
            .map(|i| {
                let operands: Vec<u64> = args.iter().map(|arg| arg[i % arg.len()]).collect();
                lane(&data.op, &operands, operand_type.element(), ty.element())
            })
            .collect(),
    }
}

fn to_bytes(lanes: &[u64], ty: Type) -> Vec<u8> {
    lanes
        .iter()
        .flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.element().bytes() as usize))
        .collect()
}

fn from_bytes(bytes: &[u8], ty: Type) -> Lanes {
    let join = |lane: &[u8]| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(ty.element().bytes() as usize).map(join).collect()
}
