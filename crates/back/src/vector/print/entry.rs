//! The functions of a kernel: one that runs a range of work-groups, its description for the `cpu`
//! device, and the entry point for other hosts. `preamble.h` has the types that they take.

use kerngrad_ir::{Layout, Nesting, Op, Param, ParamKind, Space, Type, Value};

use super::Printer;
use crate::prelude::CType;
use crate::print::{Names, string_literal};

/// The most private memory that a gang has on the stack.
const STACK_BYTES: u64 = 32 << 10;
/// What every local array is aligned to, as `KG_ALIGN` is.
const ALIGN: u64 = 128;
/// A guess at the trips of a loop, to tell how often a kernel adds to a buffer.
const TRIPS: u32 = 8;

impl Printer<'_> {
    pub(super) fn definitions(mut self) -> String {
        let (f, name) = (self.f, &self.f.name);
        let head = format!(
            "{}static void kg_run_{name}(const kg_launch* restrict kg_call, char* restrict kg_memory, \
             size_t kg_first, size_t kg_end)",
            if f.may_contract { "" } else { "KG_UNFUSED " }
        );
        let mut local_bytes = 0;
        self.block(&head, "", |it| {
            if f.may_contract {
                it.line("KG_MAY_FUSE");
            }
            it.gang_counts();
            local_bytes = it.variables();
            it.line(format!(
                "struct kg_frame_{name}* kg_frames = (void*)(kg_memory + {local_bytes});"
            ));
            let frames = if it.meetings.is_empty() { "1" } else { "kg_gangs" };
            it.line(format!(
                "__attribute__((unused)) char* kg_free = (char*)(kg_frames + {frames});"
            ));
            it.arguments(it.lowered.signature.len());
            it.block("KG_EACH_GROUP", "", |it| _ = it.group_region(f.body, &[]));
            it.end_streams();
        });
        let fields = String::from_iter(self.fields.values().map(|field| format!("  {field}\n")));
        let frame =
            format!("struct __attribute__((aligned(KG_ALIGN))) kg_frame_{name} {{\n{fields}}};");
        let rest = [self.description(local_bytes), self.entry_point()];
        format!("{frame}\n\n{}\n{}", self.text, rest.join("\n\n"))
    }

    fn gang_counts(&mut self) {
        let gangs = self.lowered.gangs;
        let sizes = match gangs.group_size {
            Some([x, y, z]) => format!("(const size_t[]){{{x}, {y}, {z}}}"),
            None => "kg_call->local".into(),
        };
        self.line(format!("const unsigned kg_span = kg_span_of({sizes}, {});", gangs.by_rows));
        self.line(format!("const unsigned kg_gangs = kg_gangs_of({sizes}, {});", gangs.by_rows));
    }

    /// Names the variables, and returns the bytes of the local ones.
    fn variables(&mut self) -> u64 {
        let (mut local_bytes, mut stack_bytes) = (0_u64, 0);
        for value in self.f.variables() {
            let Some(variable) = self.f.as_variable(value) else { continue };
            let (name, size) = (self.name(value), variable.layout.size().max(1));
            let array = format!("char {name}[{size}] __attribute__((aligned(KG_ALIGN)))");
            match self.f.ty(value).space() {
                Some(Space::Local) => {
                    self.line(format!("char* {name} = kg_memory + {local_bytes};"));
                    local_bytes = local_bytes.saturating_add(size.next_multiple_of(ALIGN));
                }
                Some(Space::Private) if !self.meetings.is_empty() => {
                    self.named.insert(value, format!("kg_frames[kg_gang].{name}"));
                    self.fields.insert(name, array + ";");
                }
                Some(Space::Private) if stack_bytes + size > STACK_BYTES => {
                    self.named.insert(value, format!("kg_frames->{name}"));
                    self.fields.insert(name, array + ";");
                }
                Some(Space::Private) => {
                    stack_bytes += size;
                    self.line(array + ";");
                }
                _ => {
                    let bytes = string_literal(variable.initial.as_deref().unwrap_or_default());
                    self.line(format!("static const {array} = {bytes};"));
                    self.named.insert(value, format!("((char*){name})"));
                }
            }
        }
        local_bytes
    }

    /// The parameters after the first `count` are the sizes of those.
    fn arguments(&mut self, count: usize) {
        let f = self.f;
        let sums = Vec::from_iter(f.walk(f.body).into_iter().filter(|&inst| self.is_sum(inst)));
        for (index, &value) in f.param_values().iter().enumerate() {
            let argument = format!("kg_call->arguments[{}]", index % count);
            let expression = match f.ty(value) {
                Type::Pointer(Space::Local) => format!("kg_take(&kg_free, {argument}.bytes)"),
                Type::Pointer(_) => format!("{argument}.address"),
                _ if index >= count => format!("{argument}.bytes"),
                _ => format!("*({}*){argument}.address", self.helper("loose", self.held(value))),
            };
            if self.used.contains(&value) {
                self.define(value, &expression);
            }
            if sums.iter().any(|&inst| f.root(f[inst].args[0]) == value) {
                self.line(format!("const bool kg_alone_{index} = {argument}.is_alone;"));
            }
        }
    }

    /// The bytes of the floats in a buffer that is only added to, and a guess at how often each
    /// work-item does so. Each thread may then add to a copy of its own.
    fn additions(&self, buffer: Value) -> Option<(u64, u32)> {
        let (f, nesting) = (self.f, Nesting::of(self.f));
        let (mut unit, mut count) = (None, 0_u32);
        for inst in f.walk(f.body) {
            let reaches = f.uses(inst).any(|used| f.root(used) == buffer);
            match f[inst].op {
                Op::Fence(..) => return None,
                Op::Offset { .. } => {}
                _ if !reaches => {}
                _ if self.is_sum(inst) => {
                    let bytes = f.ty(f[inst].args[1]).bytes();
                    let Layout::Number { scalar, .. } = f.root_layout(buffer)? else { return None };
                    unit =
                        Some(Some(bytes).filter(|_| scalar.is_float() && scalar.bytes() == bytes)?);
                    let depth = nesting.loops(f, nesting.parent(inst)).count().min(4);
                    count = count.saturating_add(TRIPS.pow(depth as u32));
                }
                _ => return None,
            }
        }
        Some((unit?, count))
    }

    fn description(&self, local_bytes: u64) -> String {
        let params = self.lowered.signature.iter().zip(self.f.param_values());
        let rows = String::from_iter(params.map(|((param, ty), &value)| {
            let row = match (&param.kind, *ty) {
                (ParamKind::Struct(layout), _) => format!("KG_VALUE, {}, 0", layout.size()),
                (_, Type::Pointer(Space::Local)) => "KG_LOCAL, 0, 0".into(),
                (_, Type::Pointer(_)) => {
                    let (unit, count) = self.additions(value).unwrap_or_default();
                    format!("KG_BUFFER, {unit}, {count}")
                }
                (_, ty) => format!("KG_VALUE, {}, 0", ty.align()),
            };
            format!("    {{{row}}},\n")
        }));
        let (name, count, gangs) = (&self.f.name, self.lowered.signature.len(), self.lowered.gangs);
        let [x, y, z] = gangs.group_size.unwrap_or_default();
        format!(
            "KG_EXPORTED const kg_kernel kg_kernel_{name} = {{\n  \
             kg_run_{name}, {local_bytes}, sizeof(struct kg_frame_{name}), {}, KG_LANES, {}, \
             {{{x}, {y}, {z}}}, {count},\n  (const kg_parameter[]){{\n{rows}    {{0}},\n  }},\n}};",
            self.meetings.is_empty(),
            gangs.by_rows
        )
    }

    fn entry_point(&mut self) -> String {
        let mut names = Names::default();
        let [work_dim, global, local] =
            ["work_dim", "global_size", "local_size"].map(|name| names.fresh(Some(name)));
        let mut params = vec![format!("unsigned {work_dim}")];
        params.extend([&global, &local].map(|name| format!("const size_t* {name}")));
        let mut rows = String::new();
        for (param, ty) in &self.lowered.signature {
            let name = names.fresh(Some(&param.name));
            let (ty, row) = self.passing(param, *ty, &name);
            params.push(format!("{ty} {name}"));
            rows += &format!("    {{{row}}},\n");
        }
        let (name, launch) = (&self.f.name, self.helper("start", CType::signed(Type::I32)));
        format!(
            "#ifndef KG_DEVICE\nint kerngrad_{name}({}) {{\n  \
             const kg_argument kg_arguments[] = {{\n{rows}    {{0}},\n  }};\n  \
             return {launch}(&kg_kernel_{name}, {work_dim}, {global}, {local}, kg_arguments);\n\
             }}\n#endif",
            params.join(", ")
        )
    }

    /// The type with which the entry point takes a parameter, and the fields of its `kg_argument`.
    fn passing(&mut self, param: &Param, ty: Type, name: &str) -> (String, String) {
        let by_address = format!("(void*){name}");
        match param.kind {
            _ if ty == Type::Pointer(Space::Local) => ("size_t".into(), format!("0, {name}")),
            ParamKind::Buffer { ref element, is_const, .. } => {
                let element = match *element {
                    Layout::Number { scalar, unsigned, .. } => {
                        self.type_name(CType::new(scalar.into(), unsigned), false)
                    }
                    _ => "void".into(),
                };
                (format!("{}{element}*", if is_const { "const " } else { "" }), by_address)
            }
            ParamKind::Value { unsigned } if !ty.is_vector() => {
                (self.type_name(CType::new(ty, unsigned), false), format!("&{name}"))
            }
            _ => ("const void*".into(), by_address),
        }
    }
}
