target triple = "mipsel-unknown-linux-gnu"

define i1 @is_digit(i8* %p) !dbg !3 {
  %1 = load i8, i8* %p, !dbg !6
  %2 = add i8 %1, -48, !dbg !6
  call void @llvm.dbg.value(metadata i8 %2, metadata !4, metadata !DIExpression()), !dbg !6
  store i8 %2, i8* %p, !dbg !6
  %3 = icmp ult i8 %2, 10, !dbg !6
  ret i1 %3, !dbg !6
}

declare void @llvm.dbg.value(metadata, metadata, metadata)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "digit.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "is_digit", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "d", scope: !3, file: !1, line: 2, type: !5)
!5 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_unsigned_char)
!6 = !DILocation(line: 2, scope: !3)
