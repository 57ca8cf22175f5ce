//! A program as SM5 assembly and as HLSL. Each thread works in place on its part of the raw buffer `u0`.

use crate::program::{ARRAY_LENGTH, Condition, FLOAT_LIMIT, FLOATS, INTEGERS, Op, Source, Statement, THREADS};

const REGISTERS: usize = INTEGERS + FLOATS;
/// The bytes of a thread.
pub const STRIDE: usize = 16 * REGISTERS;

/// The assembly and the HLSL of an op. `D` is the destination, `A` to `C` are the sources, and `T` is scratch.
fn templates(op: Op) -> [&'static str; 2] {
    match op {
        Op::Move => ["mov D, A", "A"],
        Op::Add => ["iadd D, A, B", "A + B"],
        Op::Subtract => ["ineg T, B; iadd D, A, T", "A - B"],
        Op::MultiplyAdd => ["imad D, A, B, C", "A * B + C"],
        Op::Divide => ["or T, B, l(1); udiv D, null, A, T", "A / (B | 1)"],
        Op::Remainder => ["or T, B, l(1); udiv null, D, A, T", "A % (B | 1)"],
        Op::And => ["and D, A, B", "A & B"],
        Op::Or => ["or D, A, B", "A | B"],
        Op::Xor => ["xor D, A, B", "A ^ B"],
        Op::ShiftLeft => ["ishl D, A, B", "A << (B & 31)"],
        Op::ShiftRight => ["ushr D, A, B", "A >> (B & 31)"],
        Op::ShiftRightSigned => ["ishr D, A, B", "asuint(asint(A) >> asint(B & 31))"],
        Op::MinSigned => ["imin D, A, B", "asuint(min(asint(A), asint(B)))"],
        Op::MaxUnsigned => ["umax D, A, B", "max(A, B)"],
        Op::LessSigned => ["ilt D, A, B", "0 - uint4(asint(A) < asint(B))"],
        Op::AtLeastUnsigned => ["uge D, A, B", "0 - uint4(A >= B)"],
        Op::Equal => ["ieq D, A, B", "0 - uint4(A == B)"],
        Op::Select | Op::FloatSelect => ["movc D, A, B, C", "A != 0 ? B : C"],
        Op::CountBits => ["countbits D, A", "countbits(A)"],
        Op::ReverseBits => ["bfrev D, A", "reversebits(A)"],
        Op::ToFloat => ["and T, A, l(511); utof T, T; add D, T, l(-256.0)", "float4(A & 511) - 256.0"],
        Op::ToInteger => ["ftoi D, A", "asuint(int4(A))"],
        Op::FloatBits => ["mov T, A; mov D, |T|", "asuint(abs(A))"],
        Op::FloatLess => ["lt D, A, B", "0 - uint4(A < B)"],
        Op::FloatSubtract => ["mov T, B; add T, A, -T; max T, T, l(-L); min D, T, l(L)", "clamp(A - B, -L, L)"],
        Op::FloatMultiplyAdd => ["mad T, A, B, C; max T, T, l(-L); min D, T, l(L)", "clamp(A * B + C, -L, L)"],
        Op::FloatDot => ["dp2 T, A, B; max T, T, l(-L); min D, T, l(L)", "clamp(dot(A.xy, B.xy), -L, L).xxxx"],
        Op::FloatMax => ["max D, A, B", "max(A, B)"],
        Op::FloatHalf => ["mul T, A, l(0.5); round_ni D, T", "floor(A * 0.5)"],
    }
}

fn letters(components: impl IntoIterator<Item = usize>) -> String {
    components.into_iter().map(|component| ['x', 'y', 'z', 'w'][component]).collect()
}

/// Builds either text; each piece is given as `[assembly, HLSL]`.
struct Writer {
    language: usize,
    text: String,
    /// Each depth has a loop counter, in the registers after the scratch one.
    loop_depth: usize,
    deepest_loop: usize,
}

const ASSEMBLY: usize = 0;
const HLSL: usize = 1;

impl Writer {
    fn line(&mut self, texts: [&str; 2]) {
        if self.language == ASSEMBLY {
            self.text += &texts[ASSEMBLY].replace('T', &format!("r{REGISTERS}")).replace("; ", "\n");
        } else {
            self.text += texts[HLSL];
        }
        self.text.push('\n');
    }

    /// A line in which `K` is the bits of `condition`.
    fn with_bits(&mut self, condition: Condition, [assembly, hlsl]: [&str; 2]) {
        let (value, bits) = (format!("r{}.{}", condition.register, letters([condition.component])), condition.bits);
        let assembly = format!("and T.x, {value}, l({bits}); {}", assembly.replace('K', "T.x"));
        self.line([&assembly, &hlsl.replace('K', &format!("({value} & {bits})"))]);
    }

    fn source(&self, source: Source, float: bool) -> String {
        match source {
            Source::Register { index, swizzle } => format!("r{index}.{}", letters(swizzle)),
            Source::Constant(values) => {
                let [name, suffix] = [["l", ""], [if float { "float4" } else { "uint4" }, "u"]][self.language];
                let show =
                    |bits| if float { format!("{:?}", f32::from_bits(bits)) } else { format!("{bits:#x}{suffix}") };
                format!("{name}({})", values.map(show).join(", "))
            }
        }
    }

    fn assign(&mut self, op: Op, register: usize, mask: u8, sources: &[Source]) {
        let mask = letters((0..4).filter(|component| mask >> component & 1 != 0));
        let text = String::from_iter(templates(op)[self.language].chars().map(|c| match c {
            'A'..='C' => self.source(sources[c as usize - 'A' as usize], op.takes_float(c as usize - 'A' as usize)),
            'D' => format!("r{register}.{mask}"),
            'L' => format!("{FLOAT_LIMIT:?}"),
            'T' => "T.xyzw".into(),
            other => other.into(),
        }));
        self.line([&text, &format!("r{register}.{mask} = ({text}).{mask};")]);
    }

    fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Assign { op, register, mask, ref sources } => self.assign(op, register, mask, sources),
            Statement::Load { register: r, index } => {
                self.with_bits(index, [&format!("mov r{r}.xyzw, x0[K + 0].xyzw"), &format!("r{r} = array[K];")]);
            }
            Statement::Store { register: r, index } => {
                self.with_bits(index, [&format!("mov x0[K + 0].xyzw, r{r}.xyzw"), &format!("array[K] = r{r};")]);
            }
            Statement::If { condition, ref then, ref otherwise } => {
                self.with_bits(condition, ["if_nz K", "if (K) {"]);
                self.block(then);
                if !otherwise.is_empty() {
                    self.line(["else", "} else {"]);
                    self.block(otherwise);
                }
                self.line(["endif", "}"]);
            }
            Statement::Loop { count, ref body } => {
                self.loop_depth += 1;
                self.deepest_loop = self.deepest_loop.max(self.loop_depth);
                let n = format!("r{}", REGISTERS + self.loop_depth);
                let assembly = format!("mov {n}.x, K; loop; breakc_z {n}.x; iadd {n}.x, {n}.x, l(-1)");
                self.with_bits(count, [&assembly, &format!("{{ [loop] for (uint {n} = K; {n} != 0; --{n}) {{")]);
                self.block(body);
                self.line(["endloop", "} }"]);
                self.loop_depth -= 1;
            }
            Statement::Switch { selector, ref cases } => {
                self.with_bits(selector, ["switch K", "switch (K) {"]);
                for (value, case) in cases.iter().enumerate() {
                    let labels = [&format!("case l({value})") as &str, &format!("case {value}:")];
                    self.line(if value + 1 < cases.len() { labels } else { ["default", "default:"] });
                    self.block(case);
                    self.line(["break", "break;"]);
                }
                self.line(["endswitch", "}"]);
            }
            Statement::Break(condition) => self.with_bits(condition, ["breakc_nz K", "if (K) break;"]),
            Statement::Continue(condition) => self.with_bits(condition, ["continuec_nz K", "if (K) continue;"]),
            Statement::Return(condition) => {
                self.with_bits(condition, ["if_nz K", "if (K) {"]);
                self.finish();
                self.line(["endif", "}"]);
            }
        }
    }

    fn address(&mut self, register: usize) -> String {
        self.line([&format!("imad T.x, vthreadid.x, l({STRIDE}), l({})", 16 * register), ""]);
        format!("id * {STRIDE} + {}", 16 * register)
    }

    fn start(&mut self) {
        for r in 0..INTEGERS {
            let at = self.address(r);
            self.line([&format!("ld_raw r{r}.xyzw, T.x, u0.xyzw"), &format!("uint4 r{r} = data.Load4({at});")]);
        }
        for index in 0..FLOATS {
            self.line(["", &format!("float4 r{};", INTEGERS + index)]);
            self.assign(Op::ToFloat, INTEGERS + index, 15, &[Source::Register { index, swizzle: [0, 1, 2, 3] }]);
        }
        for index in 0..ARRAY_LENGTH {
            self.line([&format!("mov x0[{index}].xyzw, l(0, 0, 0, 0)"), &format!("array[{index}] = 0;")]);
        }
    }

    fn finish(&mut self) {
        for r in 0..REGISTERS {
            let (convert, cast) =
                if r < INTEGERS { (String::new(), "uint4") } else { (format!("ftoi r{r}.xyzw, r{r}.xyzw; "), "int4") };
            let at = self.address(r);
            let assembly = format!("{convert}store_raw u0.xyzw, T.x, r{r}.xyzw");
            self.line([&assembly, &format!("data.Store4({at}, asuint({cast}(r{r})));")]);
        }
        self.line(["ret", "return;"]);
    }

    fn write(language: usize, program: &[Statement]) -> Self {
        let mut writer = Self { language, text: String::new(), loop_depth: 0, deepest_loop: 0 };
        writer.start();
        writer.block(program);
        writer.finish();
        writer
    }
}

pub fn assembly(program: &[Statement]) -> String {
    let Writer { text, deepest_loop, .. } = Writer::write(ASSEMBLY, program);
    format!(
        "cs_5_0\ndcl_globalFlags refactoringAllowed\ndcl_uav_raw u0\ndcl_input vThreadID.x\ndcl_temps {}\n\
         dcl_indexableTemp x0[{}], 4\ndcl_thread_group {THREADS}, 1, 1\n{}",
        REGISTERS + 1 + deepest_loop,
        // Short arrays become variables, which the HLSL covers.
        4 * ARRAY_LENGTH,
        text.replace("vthreadid", "vThreadID"),
    )
}

pub fn hlsl(program: &[Statement]) -> String {
    format!(
        "RWByteAddressBuffer data : register(u0);\n[numthreads({THREADS}, 1, 1)]\n\
         void main(uint id : SV_DispatchThreadID) {{\nuint4 array[{ARRAY_LENGTH}];\n{}}}\n",
        Writer::write(HLSL, program).text,
    )
}
